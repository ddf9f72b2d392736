import pytest
from PySide6.QtWidgets import QWidget

from retrylab.gui.editors.request.bar import RequestBar
from retrylab.gui.widgets.basics import STRETCH, column
from retrylab.network.scenario import Load


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def bar(qtbot, workbench, session):
    workbench.edit(load=Load())
    workbench.open(workbench.draft, None)
    page = QWidget()
    bar = RequestBar(workbench, session)
    page.setLayout(column(bar, STRETCH, margin=12))
    page.resize(1280, 670)
    qtbot.addWidget(page)
    with qtbot.waitActive(page):
        page.show()
        page.activateWindow()
    yield bar
    bar.stop()
