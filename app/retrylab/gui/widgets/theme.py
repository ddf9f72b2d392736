"""Colours, type and the style sheet, in light and dark."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from retrylab.workbench.editing.state import Appearance

RESOURCES = Path(str(resources.files("retrylab_resources")))


@dataclass(frozen=True)
class Colours:
    """The hues of results are from the Okabe-Ito set, which colour-blind readers can tell apart."""

    page: str = "#f4f5f7"
    card: str = "#ffffff"
    border: str = "#dfe2e8"
    outline: str = "#bfc5d1"
    grid: str = "#eceef2"
    text: str = "#1b2030"
    muted: str = "#5d677d"
    faint: str = "#98a0b2"
    accent: str = "#2457d6"
    on_accent: str = "#ffffff"
    accent_soft: str = "#c3d2f7"
    selection: str = "#eaf0fc"
    success: str = "#009e73"
    success_text: str = "#007a59"
    http_error: str = "#d55e00"
    danger: str = "#b93815"
    danger_fill: str = "#fdf0ea"
    warning_fill: str = "#fff6e5"
    warning_line: str = "#efcf8f"
    doubt: str = "#8a5f00"
    outage: str = "#7a4fb5"
    on_outage: str = "#ffffff"
    dead: str = "#4a4266"
    wifi: str = "#dcebfa"
    cellular: str = "#cddef0"
    switch: str = "#e6dcf5"
    fault: str = "#fbdcc4"
    closed: str = "#d5efe6"
    half_open: str = "#f6d78b"
    series: tuple[str, ...] = ("#0072b2", "#d55e00", "#009e73", "#b8578f", "#a87400", "#4a5265")


LIGHT = Colours()
DARK = Colours(
    page="#14171e",
    card="#1d212b",
    border="#303644",
    outline="#4a5265",
    grid="#272c38",
    text="#e7eaf1",
    muted="#a0a9bd",
    faint="#6b7489",
    accent="#6f9bff",
    on_accent="#0e1526",
    accent_soft="#34477a",
    selection="#27314a",
    success="#2cc197",
    success_text="#4fd3ad",
    http_error="#f08336",
    danger="#ff9676",
    danger_fill="#3a231e",
    warning_fill="#342c1a",
    warning_line="#6e5a29",
    doubt="#e8c35a",
    outage="#ab86e3",
    on_outage="#170f26",
    dead="#b9b2d4",
    wifi="#24405e",
    cellular="#2e4866",
    switch="#463766",
    fault="#63391c",
    closed="#1d473c",
    half_open="#6e5717",
    series=("#56b4e9", "#f08336", "#2cc197", "#e394c1", "#f0e442", "#c3c9d6"),
)


def colours() -> Colours:
    """Read it when painting: widgets are repainted, not rebuilt, when the appearance changes."""
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def icon(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPixelSize(12)
    return font


def install(app: QApplication) -> None:
    for file in (RESOURCES / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(file))
    font = QFont("Inter")
    font.setPixelSize(13)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    app.setStyle("Fusion")
    app.setFont(font)
    app.setWindowIcon(icon("retrylab"))
    app.styleHints().colorSchemeChanged.connect(lambda: set_appearance(appearance()))
    set_appearance("system")


@contextmanager
def styled_afterwards() -> Iterator[None]:
    """Qt styles a widget again whenever it gets a new parent, which is slow for a whole window."""
    app = _application()
    sheet = app.styleSheet()
    app.setStyleSheet("")
    try:
        yield
    finally:
        app.setStyleSheet(sheet)


def appearance() -> Appearance:
    chosen: Appearance = _application().property("appearance")
    return chosen


def set_appearance(chosen: Appearance) -> None:
    app = _application()
    app.setProperty("appearance", chosen)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    scheme = DARK if chosen == "dark" or (chosen == "system" and system_is_dark) else LIGHT
    if not app.styleSheet() or scheme is not colours():
        app.setPalette(_palette(scheme))
        sheet = Template((RESOURCES / "styles" / "window.qss").read_text(encoding="utf-8"))
        app.setStyleSheet(sheet.substitute(asdict(scheme), icons=(RESOURCES / "icons").as_posix()))


def _application() -> QApplication:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return app


def _palette(scheme: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(scheme.card), QColor(scheme.page))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), scheme.text),
        ((role.Base, role.ToolTipBase), scheme.card),
        ((role.AlternateBase,), scheme.page),
        ((role.Highlight, role.Link, role.Accent), scheme.accent),
        ((role.HighlightedText,), scheme.on_accent),
        ((role.PlaceholderText,), scheme.faint),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    return palette
