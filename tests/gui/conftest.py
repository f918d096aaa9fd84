import pytest
from PySide6.QtCore import QEvent, QSettings, QStandardPaths
from PySide6.QtWidgets import QApplication

from rocdesk.gui import theme
from rocdesk.gui.widgets.focus import install_focus_handlers
from tests.support.gui_driver import WindowDriver


@pytest.fixture(scope="session")
def themed_application(qapp, tmp_path_factory):
    qapp.setOrganizationName("ROCDesk tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path_factory.mktemp("settings")))
    theme.install_theme(qapp)
    install_focus_handlers(qapp)


@pytest.fixture
def create_driver(themed_application, qtbot, tmp_path, monkeypatch):
    """Yield a factory of drivers, whose windows keep their settings and recovery copies in temporary directories."""
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(tmp_path / "private"))
    QSettings().clear()
    drivers = []

    def create_window_driver():
        drivers.append(WindowDriver(monkeypatch))
        return drivers[-1]

    yield create_window_driver
    # On the offscreen platform, Qt would free the clipboard's content after the interpreter has shut down.
    QApplication.clipboard().clear()
    for driver in drivers:
        driver.window.shut_down()
        driver.window.hide()
        driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def driver(create_driver) -> WindowDriver:
    return create_driver()
