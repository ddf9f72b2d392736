import asyncio
import gc

import pytest
import qasync
import shiboken6
from PySide6.QtCore import QEvent

from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.shell.collector import Collector
from retrylab.gui.shell.window import MainWindow
from retrylab.gui.widgets import tasks, theme
from retrylab.workbench.drafts.draft import first_draft


@pytest.fixture(scope="session")
def themed_app(qapp):
    theme.install(qapp)
    qapp.setQuitOnLastWindowClosed(False)
    return qapp


@pytest.fixture(scope="module", autouse=True)
def collector(themed_app):
    """As in the app. What a test leaves behind must die on this thread too."""
    collector = Collector(themed_app, lambda: False)
    yield
    shiboken6.delete(collector)
    gc.collect()
    gc.enable()


@pytest.fixture(autouse=True)
def qt_loop(themed_app, qtbot):
    """An asyncio loop that runs whenever qtbot waits. A task's exception fails the test."""
    loop = qasync.QEventLoop(themed_app)
    faults = []
    loop.set_exception_handler(lambda _, context: faults.append(context))
    asyncio.set_event_loop(loop)
    asyncio._set_running_loop(loop)
    yield loop
    ending = loop.create_task(tasks.cancel_all())
    qtbot.waitUntil(ending.done)
    asyncio._set_running_loop(None)
    loop.close()
    asyncio.set_event_loop(None)
    for fault in faults:
        raise fault.get("exception") or AssertionError(fault["message"])


@pytest.fixture
def workbench():
    return QtWorkbench(first_draft())


@pytest.fixture
def session(workbench):
    session = LiveSession(workbench.draft.policy)
    yield session
    session.close()


@pytest.fixture
def open_window(qtbot, themed_app):
    windows = []

    def make(file=None, policy=None, scenario=None):
        window = MainWindow()
        windows.append(window)
        window.start(file, policy, scenario)
        window.resize(1280, 720)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    yield make
    for window in windows:
        window.close_now()
        window.deleteLater()
    themed_app.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(open_window):
    return open_window()
