"""Colours and icons, light and dark."""

from dataclasses import dataclass

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from facemark.anatomy.landmarks import Status

HIGHLIGHT = "#ffd54a"  # on the specimen: what is chosen, measured or being drawn
# The hues of the PDF report, made lighter to stand out on bone.
STATUS_COLOURS = {
    Status.PREDICTED: "#2f9bff",
    Status.DOUBTFUL: "#ff8a1f",
    Status.CONFIRMED: "#19c58a",
    Status.MANUAL: "#f255b5",
    Status.IMPORTED: "#8fd6ff",
    Status.ESTIMATED: "#f0e442",
    Status.MISSING: "#9aa3b0",
}


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    line: str
    text: str
    quiet: str
    accent: str
    selection: str
    viewport: str
    note: str  # backgrounds of the three tones of message
    warning: str
    error: str
    alert: str  # text that asks for a look


LIGHT = Theme(
    *("#f2f3f5", "#ffffff", "#d3d7de", "#1c2128", "#626b78", "#1668c7", "#d5e6fb"),
    *("#c3cad4", "#e0edfc", "#fdf1cf", "#fbdedb", "#b34700"),
)
DARK = Theme(
    *("#24282e", "#1b1e23", "#3a404a", "#e4e7ec", "#9aa3b0", "#3d8be8", "#27456b"),
    *("#111418", "#1f3550", "#4a3d16", "#58272a", "#ffa24d"),
)

_STYLE = """
QToolBar {{ border: 0; border-bottom: 1px solid {line}; padding: 3px 6px; spacing: 2px; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 0; border-radius: 5px; padding: 4px 6px; }}
QToolButton#qt_toolbar_ext_button {{ padding: 0; }}
QToolButton:hover, QToolButton:checked {{ background: {selection}; }}
QPushButton {{
    border: 1px solid {line}; border-radius: 5px; padding: 5px 12px; background: {base}; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton[primary="true"]:enabled, QPushButton:default:enabled {{
    background: {accent}; border-color: {accent}; color: white; }}
QPushButton[link="true"] {{ border: 0; background: none; color: {accent}; padding: 3px; }}
QMainWindow::separator {{ background: {line}; width: 1px; height: 1px; }}
QDockWidget::title {{ background: {window}; padding: 7px 8px 3px; }}
QTabWidget::pane {{ border: 0; border-top: 1px solid {line}; }}
QTabBar::tab {{ padding: 7px 12px; color: {quiet}; border-bottom: 2px solid transparent; }}
QDockWidget QTabBar::tab {{ padding: 7px; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QTreeView, QListView {{ border: 1px solid {line}; outline: 0; }}
QTreeView::item {{ padding: 3px 0; }}
QListWidget::item {{ padding: 4px; }}
QTreeView::item:selected, QListView::item:selected {{ background: {selection}; color: {text}; }}
QHeaderView::section {{
    background: {base}; color: {quiet}; border: 0; border-bottom: 1px solid {line}; padding: 4px; }}
QProgressBar {{ border: 0; border-radius: 3px; background: {line}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QCheckBox::indicator:unchecked {{
    border: 1px solid {quiet}; border-radius: 2px; width: 12px; height: 12px; background: {base}; }}
QCheckBox::indicator:unchecked:disabled {{ border-color: {line}; background: {window}; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: 0; }}
QLabel[role="quiet"] {{ color: {quiet}; }}
QLabel[role="alert"] {{ color: {alert}; }}
QLabel[role="title"] {{ font-size: 22pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QFrame[tone="NOTE"] {{ background: {note}; border-bottom: 1px solid {line}; }}
QFrame[tone="WARNING"] {{ background: {warning}; border-bottom: 1px solid {line}; }}
QFrame[tone="ERROR"] {{ background: {error}; border-bottom: 1px solid {line}; }}
"""


def current() -> Theme:
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def system_is_dark() -> bool:
    return QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark


def apply(theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.window), QColor(theme.window))
    for colour, roles in (
        (theme.base, (role.Base, role.ToolTipBase)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.quiet, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link)),
        ("white", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(theme.quiet, 0.6))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE.format(**vars(theme)))


def rgb(colour: str) -> tuple[float, float, float]:
    parsed = QColor(colour)
    return parsed.redF(), parsed.greenF(), parsed.blueF()


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def icon(name: str, colour: str | None = None) -> QIcon:
    """A Material Design icon."""
    theme = current()
    disabled = faded(theme.quiet, 0.5)
    return qtawesome.icon(f"mdi6.{name}", color=colour or theme.text, color_disabled=disabled)
