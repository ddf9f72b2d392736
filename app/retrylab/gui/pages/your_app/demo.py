"""Running the bundled demo app as a process of its own."""

import sys

from PySide6.QtCore import QObject, QProcess, Signal

_END_DEADLINE_MS = 2000


def demo_command() -> list[str]:
    # In the bundle, the executable is RetryLab itself. -P keeps the current folder's files out.
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "retrylab"]
    return [sys.executable, *module, "demo-app"]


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
        program, *arguments = demo_command()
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
