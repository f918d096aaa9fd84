"""A read-only rich text view for results."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QTextOption, QWheelEvent
from PySide6.QtWidgets import QFrame, QTextBrowser


class TextView(QTextBrowser):
    """A text browser whose height fits its content."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setUndoRedoEnabled(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.document().setDocumentMargin(0)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._html = ""

    def set_html(self, html: str) -> None:
        if html != self._html:
            self._html = html
            self.setVisible(bool(html))
            # Otherwise the text is laid out several times during `setHtml`.
            self.document().setLayoutEnabled(False)
            self.setHtml(html)
            self.document().setLayoutEnabled(True)
            self._update_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_height()

    def _update_height(self) -> None:
        size = self.document().size()
        policy = Qt.ScrollBarPolicy
        is_too_wide = size.width() > self.viewport().width() + 1
        self.setHorizontalScrollBarPolicy(policy.ScrollBarAlwaysOn if is_too_wide else policy.ScrollBarAlwaysOff)
        height = math.ceil(size.height()) + 2
        if is_too_wide:
            height += self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(height)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
