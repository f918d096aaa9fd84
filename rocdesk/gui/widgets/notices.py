"""Non-modal messages, with a button for each action."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget

from rocdesk.gui.widgets.basic import (
    ButtonAction,
    FlowLayout,
    clear_layout,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
    create_tool_button,
    set_background_role,
)


class Prompt(QWidget):
    """A message with its buttons below it, for a narrow panel."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self.message_label = create_label(wrap=True)
        self._button_layout = FlowLayout()
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message_label.setForegroundRole(QPalette.ColorRole.Text)
        self.setLayout(create_column_layout(self.message_label, self._button_layout, spacing=10, margin=10))

    def show_prompt(self, text: str, actions: Sequence[ButtonAction], *, is_warning: bool) -> None:
        set_background_role(self, QPalette.ColorRole.BrightText if is_warning else QPalette.ColorRole.Window)
        self.message_label.setText(text)
        clear_layout(self._button_layout)
        for action in actions:
            action_button = create_button(*action)
            self._button_layout.addWidget(action_button)
            action_button.show()
        self.show()


class NoticeArea(QWidget):
    """Banners at the top of the window, one for each topic. Running an action of a banner dismisses it."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = create_column_layout(spacing=1)
        self._banners_by_topic: dict[str, QWidget] = {}
        self.messages_by_topic: dict[str, str] = {}
        self.setLayout(self._layout)

    def show_notice(
        self, topic: str, text: str, actions: Sequence[ButtonAction] = (), *, is_warning: bool = True
    ) -> None:
        self.dismiss_notice(topic)
        banner = QWidget()
        message_label = create_label(text, wrap=True)
        message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        message_label.setForegroundRole(QPalette.ColorRole.Text)
        buttons = (create_button(action[0], partial(self._run_action, topic, action)) for action in actions)
        banner_layout = create_row_layout(
            message_label, *buttons, create_tool_button("close", "Dismiss", partial(self.dismiss_notice, topic))
        )
        banner_layout.setStretch(0, 1)
        banner_layout.setContentsMargins(12, 6, 6, 6)
        banner.setLayout(banner_layout)
        set_background_role(banner, QPalette.ColorRole.BrightText if is_warning else QPalette.ColorRole.Midlight)
        self._layout.addWidget(banner)
        self._banners_by_topic[topic] = banner
        self.messages_by_topic[topic] = text

    def dismiss_notice(self, topic: str) -> None:
        if banner := self._banners_by_topic.pop(topic, None):
            del self.messages_by_topic[topic]
            banner.hide()
            banner.deleteLater()

    def _run_action(self, topic: str, action: ButtonAction) -> None:
        self.dismiss_notice(topic)
        _, callback = action
        callback()
