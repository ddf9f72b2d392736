"""The menus and dialogs in which the user makes and removes this server's rules."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QWidget

from retrylab.analysis.calls.findings import AnyFinding
from retrylab.audit.probes.clean_call import aim_at_recorded
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.widgets.basics import literal
from retrylab.gui.widgets.dialogs import ask_for_text, export, submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.menus import add_action
from retrylab.gui.widgets.toast import notify
from retrylab.masking import ANY_MASK, Masker
from retrylab.network.conditions import REQUEST_FAULTS, InjectedAnswer, LostResponse
from retrylab.network.conditions.kinds.cut_responses import CutResponse
from retrylab.network.conditions.request_fault import AimedFault
from retrylab.protocols.rules import OperationRule
from retrylab.record.model.entries import CallRecord
from retrylab.workbench.stored.server_rules import rule_in_words

_FAILURES: dict[str, tuple[str, AimedFault]] = {
    "Lose its answer": ("lose_responses", LostResponse(next=1)),
    "Never answer": ("lose_responses", LostResponse(next=1, silent=True)),
    "Do the work, and answer 504": ("lose_responses", LostResponse(next=1, status=504)),
    "Cut its answer": ("cut_responses", CutResponse(next=1)),
    "Answer 503": ("server", InjectedAnswer(next=1, status=503)),
}
_ABOUT_KEYS = (
    "Give the header that holds it, such as X-Dedupe, or its JSONPath, such as $.reference."
)


class RuleMenus:
    def __init__(self, page: QWidget, session: ProxySession) -> None:
        self._page = page
        self._session = session

    def for_call(self, call: CallRecord, audit: Callable[[], object]) -> QMenu:
        menu, name = QMenu(self._page), call.operation
        add = partial(add_action, self._page)
        failures = menu.addMenu("Fail it next time")
        for title, (key, fault) in _FAILURES.items():
            add(failures, title, partial(self._fail, call, key, fault))
        for action in (failures.menuAction(), add(menu, "Audit it…", audit)):
            action.setEnabled(self._session.server is not None)
        menu.addSeparator()
        kind = "read" if call.writes else "write"
        add(menu, f"Mark it as a {kind}", partial(self._add, name, writes=not call.writes))
        add(menu, "Name its key…", partial(self._name_key, name)).setEnabled(bool(call.writes))
        add(menu, "Ignore it", partial(self._add, name, ignore=True))
        return menu

    def list_rules(self, menu: QMenu) -> None:
        menu.clear()
        if rules := self._session.rules:
            for rule in rules.rules.operations:
                text = literal(f"Remove: {rule_in_words(rule)}"[:120])
                add_action(self._page, menu, text, partial(self._remove, rule))
            menu.addSeparator()
            save = partial(
                export, self._page, "Save the rules", "rules.json", "JSON", rules.rules.save
            )
            add_action(self._page, menu, "Save as a rules file…", save)

    async def accept(self, finding: AnyFinding) -> None:
        title = "Accept this finding?"
        if why := await ask_for_text(self._page, title, "Reason", "", "Accept", finding.summary):
            self._add(finding.operation, accept=[finding.code], why=Masker().text(why))

    def _fail(self, call: CallRecord, key: str, fault: AimedFault) -> None:
        """It goes in front of the faults that are on, which stay on."""
        condition = REQUEST_FAULTS[key]
        aimed = fault.model_copy(update={"operation": aim_at_recorded(call).operation})
        others = condition.faults_in(getattr(self._session.conditions, key))
        faults = (aimed, *(each for each in others if each.hits_any and each != aimed))
        self._session.change(**{key: condition.value_of(faults)})
        notify(self._page, f"The next {call.operation} will fail.")

    async def _name_key(self, operation: str) -> None:
        def add(values: dict[str, Any]) -> None:
            self._add(operation, **values)

        form = Form()
        form.add("key", "Key", text_field())
        title = f"Name the idempotency key of {operation}"
        await submit(self._page, title, _ABOUT_KEYS, form, "Use this key", add)

    def _add(self, operation: str, **said: object) -> None:
        if rules := self._session.rules:
            rules.add(ANY_MASK.sub("*", operation), **said)
            self._session.apply_rules()

    def _remove(self, rule: OperationRule) -> None:
        if rules := self._session.rules:
            rules.remove(rule)
            self._session.apply_rules()
