"""The policy as JSON or as code, to read, copy or save."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from retrylab.codegen import TARGETS, generate
from retrylab.formats.errors import InputError
from retrylab.formats.storage import save_atomically
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, framed, label, row
from retrylab.gui.widgets.dialogs import export
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.theme import code_font
from retrylab.gui.widgets.toast import notify
from retrylab.workbench.drafts.draft import Draft


class CodePreview(QDialog):
    def __init__(self, parent: QWidget, draft: Draft) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the policy as code")
        self.resize(940, 640)
        self._draft = draft
        self._text = ""
        self.target = Choice((target, target.title) for target in TARGETS.values())
        self.target.setFixedWidth(220)
        self.target.show_value(TARGETS["kotlin"])
        describe(self.target, "Target", "What the code is for.")
        self.target.edited.connect(self._generate)
        self.grpc_methods = text_field(
            "The methods to retry, such as shop.Orders/Get, shop.Catalog"
        )
        describe(
            self.grpc_methods, "gRPC methods", "The methods or services that are safe to repeat."
        )
        self.grpc_methods.edited.connect(self._generate)
        self.verification = label(role="muted", wrap=True)
        self.limitations = label(wrap=True)
        self._limitations_box = framed(column(self.limitations, margin=8), "warning")
        self.code = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.code.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.code.setFont(code_font())
        self.code.setAccessibleName("Code")
        self._buttons = (
            button("Copy", self._copy),
            button("Save…", lambda: spawn(self, self._save()), "primary"),
        )
        head = row(self.target, self.verification, gap=12)
        foot = row(STRETCH, button("Close", self.reject), *self._buttons)
        self.setLayout(
            column(head, self.grpc_methods, self._limitations_box, self.code, foot, margin=14)
        )
        self._generate()

    def _generate(self) -> None:
        target = self.target.value()
        self.grpc_methods.setVisible(target.key == "grpc")
        methods = self.grpc_methods.text().replace(",", " ").split()
        try:
            self._text, limitations = generate(
                self._draft.policy, target, self._draft.request, methods
            )
            told = "\n".join(map(str, limitations))
        except InputError as error:
            self._text, told = "", str(error)
        self.verification.setText(target.verification)
        self.limitations.setText(told)
        self._limitations_box.setVisible(bool(told))
        self.code.setPlainText(self._text)
        for each in self._buttons:
            each.setEnabled(bool(self._text))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._text)
        notify(self, "Copied.")

    async def _save(self) -> None:
        target = self.target.value()
        kind, content = target.title.partition(" (")[0], self._text.encode()
        await export(
            self, "Save the code", target.file_name, kind, lambda to: save_atomically(to, content)
        )
