"""The light and the dark look."""

from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from fieldsearch.base.locations import bundled

THEMES = ("system", "light", "dark")
_Role = QPalette.ColorRole
# Light, then dark.
_COLOURS = {
    _Role.Window: ("#f4f5f2", "#222624"),
    _Role.Base: ("#ffffff", "#181b1a"),
    _Role.AlternateBase: ("#eceee9", "#272c2a"),
    _Role.Button: ("#fcfcfb", "#313734"),
    _Role.ToolTipBase: ("#ffffff", "#313734"),
    _Role.WindowText: ("#1c211e", "#e7ebe8"),
    _Role.Text: ("#1c211e", "#e7ebe8"),
    _Role.ButtonText: ("#1c211e", "#e7ebe8"),
    _Role.ToolTipText: ("#1c211e", "#e7ebe8"),
    _Role.PlaceholderText: ("#626b66", "#9ba69f"),
    _Role.Mid: ("#ccd1cb", "#454d49"),
    _Role.Highlight: ("#1f7a5a", "#58c49a"),
    _Role.Accent: ("#1f7a5a", "#58c49a"),
    _Role.Link: ("#1a6b4f", "#74d4ae"),
    _Role.HighlightedText: ("#ffffff", "#0d1a15"),
}
_STYLE = """
QLineEdit {{ border: 1px solid {Mid}; border-radius: 6px; padding: 4px 6px; background: {Base};
    placeholder-text-color: {PlaceholderText}; }}
QLineEdit:focus {{ border-color: {Highlight}; }}
QLineEdit[role="large"] {{ padding: 7px 10px; font-size: 11pt; }}
QPushButton {{ border: 1px solid {Mid}; border-radius: 6px; padding: 5px 12px;
    background: {Button}; outline: none; }}
QPushButton:hover, QPushButton:pressed {{ background: {AlternateBase}; }}
QPushButton:focus {{ border-color: {WindowText}; }}
QPushButton[role="primary"], QPushButton:checked, QPushButton[role="chosen"],
QPushButton[lit="true"] {{
    background: {Highlight}; color: {HighlightedText}; }}
QPushButton[role="primary"] {{ font-weight: 600; padding: 8px 18px; }}
QPushButton[role="chip"], QPushButton[role="chosen"] {{ border-radius: 11px; padding: 3px 10px; }}
QPushButton[role="cell"] {{ padding: 2px 0; font-size: 8pt; }}
QPushButton[role="link"] {{ border-color: transparent; background: none; color: {Link};
    padding: 2px 6px; }}
QPushButton[role="link"]:focus {{ border-color: {Link}; }}
QPushButton:disabled {{ color: {PlaceholderText}; background: {Window}; }}
QLabel[role="title"] {{ font-size: 20pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="section"] {{ font-weight: 600; padding-top: 6px; qproperty-indent: 0; }}
QLabel[role="quiet"] {{ color: {PlaceholderText}; }}
QLabel[role="problem"] {{ color: {Problem}; }}
QFrame[role="drop"] {{ border: 2px dashed {Mid}; border-radius: 14px; background: {Base}; }}
QFrame[role="note"] {{ background: {AlternateBase}; border-left: 4px solid {Highlight}; }}
QFrame[role="error"] {{ background: {AlternateBase}; border-left: 4px solid {Problem}; }}
QFrame[role="bar"] {{ border-top: 1px solid {Mid}; }}
QProgressBar {{ border: none; border-radius: 3px; background: {Mid}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {Highlight}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QTreeView, QListView {{ border: 1px solid {Mid}; }}
QAbstractItemView::indicator, QCheckBox::indicator {{ width: 11px; height: 11px;
    border-radius: 3px;    border: 1px solid {PlaceholderText}; background: {Base}; }}
QAbstractItemView::indicator:checked, QCheckBox::indicator:checked {{ background: {Highlight};
    image: url(fieldsearch:tick-{theme}.svg); }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 12px; }}
QScrollBar:horizontal {{ height: 12px; }}
QScrollBar::handle {{ background: {Mid}; border-radius: 4px; margin: 2px; }}
QScrollBar::handle:vertical {{ min-height: 32px; }}
QScrollBar::handle:horizontal {{ min-width: 32px; }}
QScrollBar::handle:hover {{ background: {PlaceholderText}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle {{ background: {Mid}; }}
QStatusBar {{ border-top: 1px solid {Mid}; }}
QStatusBar::item {{ border: none; }}
"""


def icon() -> QIcon:
    return QIcon(str(bundled("resources") / "icon.svg"))


def ensure_a_font() -> None:
    """The Linux installer brings one, for a system that has none."""
    if not QFontInfo(QApplication.font()).family():  # Qt lists some families even then.
        for path in bundled("fonts").glob("*.ttf"):
            added = QFontDatabase.addApplicationFont(str(path))
            QApplication.setFont(QFont(QFontDatabase.applicationFontFamilies(added), 9))


def is_dark(palette: QPalette) -> bool:
    return palette.window().color().lightness() < 128


def apply(theme: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme != "light" and system_is_dark)
    colours = {role.name: pair[dark] for role, pair in _COLOURS.items()}
    colours["Problem"] = "#ff9c8a" if dark else "#b3361f"
    style = _STYLE.format(**colours, theme="dark" if dark else "light")
    if style == application.styleSheet():
        return
    palette = QPalette(QColor(colours["Button"]), QColor(colours["Window"]))
    for role in _COLOURS:
        palette.setColor(role, QColor(colours[role.name]))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colours["PlaceholderText"]))
    if not application.styleSheet():
        application.setStyle("Fusion")
        QDir.addSearchPath("fieldsearch", bundled("resources"))
    application.setPalette(palette)
    application.setStyleSheet(style)
