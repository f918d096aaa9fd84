"""Forms generated from the controls of an options model."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QLocale, Qt, Signal
from PySide6.QtGui import QValidator, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QLabel, QLineEdit, QWidget

from rocdesk.core.options import Control, Options
from rocdesk.core.text import format_exact_number
from rocdesk.gui.widgets.basic import ComboBox, create_label, format_tooltip

ComboItems = Sequence[tuple[Any, str]]


class PercentSpinBox(QDoubleSpinBox):
    """A percentage input that accepts a decimal point or a decimal comma in every locale."""

    def __init__(self) -> None:
        super().__init__(decimals=4, maximum=100, suffix="%")
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("99.5%") + 32)

    def textFromValue(self, value: float) -> str:
        return f"{value:g}"

    def valueFromText(self, text: str) -> float:
        return super().valueFromText(text.replace(",", "."))

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate(text.replace(",", "."), position)[0], text, position

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class OptionEditor:
    """The widget for one option. `on_edit` receives the entered value, which the options model then validates."""

    def __init__(self, model: type[Options], name: str, on_edit: Callable[[Any], object]) -> None:
        control = model.get_controls()[name]
        annotation = model.model_fields[name].annotation
        self.name = name
        self.control = control
        self.widget: QWidget
        if annotation is bool:
            checkbox = QCheckBox(control.label)
            checkbox.clicked.connect(lambda: on_edit(checkbox.isChecked()))
            self.widget = checkbox
        elif control.choices or control.is_predictor_key or control.is_reader_name:
            combo_box = ComboBox(control.label)
            combo_box.value_selected.connect(on_edit)
            self.widget = combo_box
        elif control.is_percentage and annotation is float:
            spin_box = PercentSpinBox()
            spin_box.valueChanged.connect(lambda value: on_edit(round(value / 100, 8)))
            self.widget = spin_box
        else:
            line_edit = QLineEdit(placeholderText=control.placeholder)
            line_edit.editingFinished.connect(
                lambda: line_edit.isModified() and on_edit(_parse_input(line_edit, control))
            )
            self.widget = line_edit
        self.widget.setAccessibleName(control.label or control.help)
        self.widget.setToolTip(format_tooltip(control.help))

    def show_value(self, options: Options, test_items: ComboItems = (), reader_items: ComboItems = ()) -> None:
        widget = self.widget
        value = getattr(options, self.name)
        widget.blockSignals(True)
        if isinstance(widget, QCheckBox):
            widget.setChecked(value)
        elif isinstance(widget, ComboBox):
            items: ComboItems = ()
            if self.control.is_predictor_key:
                items = test_items
            elif self.control.is_reader_name:
                items = reader_items
            if self.control.is_reader_name:
                value = value or ""
            widget.set_items(items or list(self.control.choices.items()), value)
        elif isinstance(widget, PercentSpinBox):
            if abs(widget.value() - 100 * value) > 1e-7:
                widget.setValue(100 * value)
        elif isinstance(widget, QLineEdit) and not (widget.isModified() and widget.hasFocus()):
            widget.setText(_format_value(value, self.control))
        widget.blockSignals(False)


def _parse_input(line_edit: QLineEdit, control: Control) -> Any:
    """Return the value in `line_edit` for validation (None for an empty number), and clear its modified flag."""
    line_edit.setModified(False)
    text = line_edit.text().strip()
    if control.is_text:
        return text
    text = text.replace("−", "-").removesuffix("%" if control.is_percentage else "")
    # A comma is a thousands separator in an integer ("2,000"), and otherwise a decimal mark ("0,05").
    text = text.replace(",", "" if control.is_integer else ".")
    try:
        return round(float(text) / 100, 12) if control.is_percentage else text or None
    except ValueError:
        return text or None


def _format_value(value: Any, control: Control) -> str:
    if isinstance(value, float):
        return f"{100 * value:.10g}%" if control.is_percentage else format_exact_number(value)
    return "" if value is None else str(value)


class OptionsForm(QWidget):
    """A form for the named options of `model`, by default all that are not in the set-up panel."""

    edited = Signal(dict)

    def __init__(self, model: type[Options], option_names: Sequence[str] = ()) -> None:
        super().__init__()
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        names = option_names or [name for name, control in model.get_controls().items() if not control.is_primary]
        self.editors = [OptionEditor(model, name, partial(self._emit_edit, name)) for name in names]
        for editor in self.editors:
            if isinstance(editor.widget, QCheckBox):
                self._layout.addRow(editor.widget)
            else:
                self._layout.addRow(create_label(editor.control.label), editor.widget)

    def prepend_row(self, title: str, widget: QWidget) -> None:
        self._layout.insertRow(0, create_label(title), widget)

    def set_option_visible(self, name: str, is_visible: bool) -> None:
        self._layout.setRowVisible(next(editor.widget for editor in self.editors if editor.name == name), is_visible)

    def show_options(self, options: Options, test_items: ComboItems, reader_items: ComboItems) -> None:
        for editor in self.editors:
            editor.show_value(options, test_items, reader_items)
            if editor.widget.isHidden() == editor.control.is_effective(options):
                self._layout.setRowVisible(editor.widget, editor.control.is_effective(options))

    def _emit_edit(self, name: str, value: Any) -> None:
        self.edited.emit({name: value})


def align_form_labels(forms: Iterable[OptionsForm]) -> None:
    """Give the labels of all `forms` the same width, so that vertically stacked forms line up."""
    labels = [form_label for form in forms for form_label in form.findChildren(QLabel)]
    max_width = max((form_label.sizeHint().width() for form_label in labels), default=0)
    for form_label in labels:
        form_label.setMinimumWidth(max_width)
