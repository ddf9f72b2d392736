"""What the tabs of the details share, and the two that are only a table."""

from PySide6.QtWidgets import QMenu, QWidget

from retrylab.formats.errors import Problem
from retrylab.gui.editors.request.rows import PairRows
from retrylab.gui.editors.request.selection import add_selection_actions
from retrylab.gui.editors.request.table import KEYS_HELP, RowTable
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import column, label
from retrylab.request.model import Pair, Request
from retrylab.request.urls import join_query, split_query
from retrylab.workbench.views.request_problems import row_of

MARGIN = (10, 8, 10, 0)
HEADER_NAMES = (
    *("Accept", "Accept-Encoding", "Accept-Language", "Authorization", "Cache-Control"),
    *("Content-Type", "Cookie", "Idempotency-Key", "If-Match", "If-None-Match", "Origin"),
    *("Range", "Referer", "User-Agent", "X-API-Key", "X-Request-Id"),
)


class RequestTab(QWidget):
    """Writes back only the field that was edited, so the rest stay exactly as they came."""

    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__()
        self.workbench = workbench

    @property
    def request(self) -> Request:
        return self.workbench.draft.request

    def change(self, origin: object, **fields: object) -> None:
        self.workbench.edit(origin, request=self.request.model_copy(update=fields))

    def extend_text_menu(self, menu: QMenu, field: QWidget) -> None:
        if self.takes_variables(field):
            add_selection_actions(menu, field, self.workbench)

    def takes_variables(self, field: QWidget) -> bool:
        return True

    def show_request(self, origin: object) -> None:
        raise NotImplementedError

    def mark(self, problems: list[Problem]) -> None:
        """Points out the inputs at fault."""


def faulty_rows(problems: list[Problem]) -> list[int]:
    return [number for number in map(row_of, problems) if number is not None]


class QueryTab(RequestTab):
    """The URL is the only home of the query, so a row that is off lives here alone."""

    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__(workbench)
        self._url: str | None = None
        self.table = RowTable("Query", PairRows("parameter", Pair(), ("name", "value")))
        self.table.rows.edited.connect(self._take_edit)
        hint = "These rows are the URL's query. One that is switched off is not saved."
        self.setLayout(column(self.table, label(hint, "muted", wrap=True), margin=MARGIN))
        self.setFocusProxy(self.table)

    def show_request(self, origin: object) -> None:
        if self.request.url != self._url:
            self._url = self.request.url
            off = (row for row in self.table.rows.rows if not row.enabled and origin is not None)
            self.table.rows.show_rows((*split_query(self._url), *off))

    def _take_edit(self) -> None:
        self._url = join_query(self.request.url, self.table.rows.rows)
        self.change(self.table, url=self._url)


class HeadersTab(RequestTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__(workbench)
        rows = PairRows("header", Pair(), ("name", "value"))
        rows.edited.connect(lambda: self.change(self.table, headers=rows.rows))
        self.table: RowTable = RowTable("Headers", rows, HEADER_NAMES)
        hint = label(f"Type, or paste Name: value lines. {KEYS_HELP}", "muted", wrap=True)
        self.setLayout(column(self.table, hint, margin=MARGIN))
        self.setFocusProxy(self.table)

    def show_request(self, origin: object) -> None:
        self.table.rows.show_rows(self.request.headers)

    def mark(self, problems: list[Problem]) -> None:
        self.table.mark_faulty(faulty_rows(problems))
