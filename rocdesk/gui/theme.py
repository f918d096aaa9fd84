"""The light and dark themes, and icons that take their colour from the current theme."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QRect, QRectF, QSettings, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from rocdesk.core.resources import get_resource_path
from rocdesk.export.html import HtmlColours

APPEARANCE_LABELS = {"system": "As the system", "light": "Light", "dark": "Dark"}


@dataclass(frozen=True)
class Theme(HtmlColours):
    window: str
    base: str
    text: str
    button: str
    accent: str
    disabled_text: str
    info_background: str


LIGHT_THEME = Theme(
    is_dark=False,
    secondary_text="#59626d",
    rule="#d5dae0",
    warning_background="#fff4d9",
    link="#0b62a8",
    window="#f3f5f7",
    base="#ffffff",
    text="#1b2026",
    button="#fbfcfd",
    accent="#0b62a8",
    disabled_text="#9aa2ab",
    info_background="#e2eef9",
)
DARK_THEME = Theme(
    is_dark=True,
    secondary_text="#a3acb7",
    rule="#3d444d",
    warning_background="#463a1c",
    link="#7dbcf5",
    window="#262a30",
    base="#1b1e22",
    text="#e8ebee",
    button="#343a42",
    accent="#2674b8",
    disabled_text="#6f7883",
    info_background="#22384d",
)


def get_current_theme() -> Theme:
    return DARK_THEME if QApplication.palette().base().color().lightness() < 128 else LIGHT_THEME


def install_theme(application: QApplication) -> None:
    for name in ("Inter-Regular.ttf", "Inter-Bold.ttf"):
        QFontDatabase.addApplicationFont(str(get_resource_path("fonts") / name))
    font = QFont(["Inter", application.font().family()])
    font.setPointSizeF(max(application.font().pointSizeF(), 9.5))
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    application.setStyle("Fusion")
    application.setFont(font)
    application.setWindowIcon(QIcon(str(get_resource_path("icons/rocdesk.svg"))))
    application.styleHints().colorSchemeChanged.connect(lambda _: set_appearance(get_appearance()))
    set_appearance(get_appearance())


def get_appearance() -> str:
    return str(QSettings().value("appearance", "system"))


def set_appearance(appearance_key: str) -> None:
    QSettings().setValue("appearance", appearance_key)
    is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK_THEME if appearance_key == "dark" or (appearance_key == "system" and is_system_dark) else LIGHT_THEME
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    role = QPalette.ColorRole
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.base, (role.Base, role.ToolTipBase)),
        (theme.window, (role.AlternateBase,)),
        (theme.secondary_text, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent)),
        ("#ffffff", (role.HighlightedText,)),
        (theme.link, (role.Link, role.LinkVisited)),
        (theme.rule, (role.Mid,)),
        (theme.info_background, (role.Midlight,)),
        # Qt has no colour role for warnings, and Fusion never uses BrightText.
        (theme.warning_background, (role.BrightText,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(theme.disabled_text))
    QApplication.setPalette(palette)
    # Fusion's checkbox outline is barely visible on a dark background, so the checkbox is filled.
    palette.setColor(role.Base, QColor("#59626d" if theme.is_dark else theme.base))
    QApplication.setPalette(palette, "QCheckBox")  # type: ignore[arg-type]


class _SvgIconEngine(QIconEngine):
    """Renders an SVG line icon in the secondary text colour of the current theme."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        colour = (
            get_current_theme().disabled_text if mode == QIcon.Mode.Disabled else get_current_theme().secondary_text
        )
        svg = _read_icon_svg(self._name).replace(b"currentColor", colour.encode())
        QSvgRenderer(svg).render(painter, QRectF(rect))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _SvgIconEngine(self._name)


@cache
def _read_icon_svg(name: str) -> bytes:
    return get_resource_path(f"icons/{name}.svg").read_bytes()


@cache
def get_icon(name: str) -> QIcon:
    return QIcon(_SvgIconEngine(name))
