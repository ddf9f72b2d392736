"""Running the bundled demo app as a process of its own."""

from PySide6.QtCore import QObject, QProcess, Signal

from retrylab.request.sandbox_routes import VARIABLE
from retrylab.request.variables import reference
from retrylab.runner.programs import own_command
from retrylab.suite.command_model import CommandProxy

_END_DEADLINE_MS = 2000
DEMO_COMMAND = ["retrylab", "demo-app"]
DEMO_CONNECTION = CommandProxy(upstream=reference(VARIABLE))


def runnable(words: list[str]) -> list[str]:
    """`retrylab` stands for this very program, which may not be on the PATH."""
    return own_command(*words[1:]) if words[:1] == DEMO_COMMAND[:1] else words


class DemoProcess(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.process: QProcess | None = None

    def start(self, url: str) -> None:
        self.stop()
        process = self.process = QProcess(self)
        process.setStandardOutputFile(QProcess.nullDevice())
        process.errorOccurred.connect(self._tell_of_end)
        process.finished.connect(self._tell_of_end)
        program, *arguments = runnable(DEMO_COMMAND)
        process.start(program, [*arguments, url, "--orders", "0"])

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            process.waitForFinished(_END_DEADLINE_MS)
            process.deleteLater()

    def _tell_of_end(self) -> None:
        if process := self.process:
            said = bytes(process.readAllStandardError().data()).decode(errors="replace").strip()
            cause = said.rpartition("\n")[2] or process.errorString()
            self.stop()
            self.failed.emit(f"The demo app has stopped. {cause}")
