"""The primary options of one analysis, as a row of the set-up panel."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from rocdesk.analyses.registry import AnyAnalysis
from rocdesk.core.options import RemoveAnalysis
from rocdesk.document.section import EditableValue
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.basic import ComboBox, create_column_layout, create_label, create_row_layout, format_tooltip
from rocdesk.gui.widgets.forms import ComboItems, OptionEditor
from rocdesk.study.samples.binary import BinarySample
from rocdesk.study.samples.readers import ReaderSample

_OFF_ITEM = (None, "Off")


def get_test_items(session: Session) -> ComboItems:
    """Return the (key, name) combo box items of the tests, or of the modalities in a reader study."""
    sample = session.results.sample if session.results else None
    if isinstance(sample, ReaderSample):
        return [(name, name) for name in sample.modalities]
    if isinstance(sample, BinarySample):
        return [(predictor.key, predictor.name) for predictor in sample.predictors]
    project = session.project
    return [(key, project.variables.names[key]) for key in project.spec.predictor_keys]


def get_reader_items(session: Session) -> ComboItems:
    sample = session.results.sample if session.results else None
    reader_names = sample.readers if isinstance(sample, ReaderSample) else ()
    return [("", "None"), *((name, name) for name in reader_names)]


class QuickOptionsRow(QWidget):
    """The first primary option is the mode: a combo box whose item "Off" removes the analysis."""

    def __init__(self, session: Session, analysis: AnyAnalysis) -> None:
        super().__init__()
        self._session = session
        self._analysis_name = analysis.name
        controls = analysis.options_type.get_controls()
        mode_name, *other_names = [name for name, control in controls.items() if control.is_primary]
        mode_control = controls[mode_name]
        self._mode_option_name = mode_name
        self._mode_items = [_OFF_ITEM, *mode_control.choices.items()]
        self.mode_combo = ComboBox(mode_control.label, mode_control.help, min_characters=7)
        self.mode_combo.value_selected.connect(self._set_mode)
        self.editors = [
            OptionEditor(analysis.options_type, name, partial(self._set_option, name)) for name in other_names
        ]
        self._editor_labels = [create_label(editor.control.label) for editor in self.editors]
        self._input_layout = create_row_layout()
        self._input_layout.addWidget(self.mode_combo, 5)
        heading_layout = create_row_layout()
        heading_layout.addWidget(create_label(mode_control.label, bold=True), 1)
        for editor, editor_label in zip(self.editors, self._editor_labels, strict=True):
            # A test's name is too wide for the input row.
            layout = heading_layout if editor.control.is_predictor_key else self._input_layout
            layout.addWidget(editor_label)
            layout.addWidget(editor.widget, 3 if editor.control.is_predictor_key else 4)
            if isinstance(editor.widget, ComboBox):
                editor.widget.setMinimumContentsLength(4)
        self.value_input = QLineEdit()
        self.value_input.hide()
        self.value_input.setAccessibleName(f"{mode_control.label} value")
        self.value_input.setToolTip(
            format_tooltip("Type a value, as in 4.5 or >500, or two for a grey zone, as in 4 to 10.")
        )
        self.value_input.editingFinished.connect(self._submit_value)
        self._input_spec: EditableValue | None = None
        self._input_layout.addWidget(self.value_input, 2)
        self.setLayout(create_column_layout(heading_layout, self._input_layout, spacing=4))
        session.results_changed.connect(self._update_value_input)

    @property
    def _fixed_mode_item(self) -> tuple[str, str] | None:
        """The (value, text) item of the only mode that the study design supports, or None if all are supported."""
        return self._session.project.available_analyses[self._analysis_name].only_choice

    def update_from_project(self) -> None:
        options = self._session.project.analyses.get(self._analysis_name)
        self._update_mode_combo()
        for editor, editor_label in zip(self.editors, self._editor_labels, strict=True):
            is_visible = options is not None and editor.control.is_effective(options) and not self._fixed_mode_item
            editor_label.setVisible(is_visible and bool(editor_label.text()))
            editor.widget.setVisible(is_visible)
            if options is not None and not editor.control.is_predictor_key:
                editor.show_value(options, ())

    def _update_mode_combo(self) -> None:
        options = self._session.project.analyses.get(self._analysis_name)
        override_text = self._input_spec.override_label if self._input_spec and options else ""
        self.mode_combo.setPlaceholderText(override_text or "Choose…")
        if fixed_item := self._fixed_mode_item:
            self.mode_combo.set_items([_OFF_ITEM, fixed_item], fixed_item[0] if options else None)
        else:
            mode = getattr(options, self._mode_option_name) if options else None
            # `override_text` matches no item, so the combo box shows it as its placeholder.
            self.mode_combo.set_items(self._mode_items, override_text or mode)

    def _update_value_input(self) -> None:
        sections = self._session.results.sections if self._session.results else ()
        input_spec = next((section.editable_value for section in sections if section.key == self._analysis_name), None)
        self._input_spec = input_spec
        self._update_mode_combo()
        self.value_input.setVisible(input_spec is not None)
        if input_spec and not (self.value_input.isModified() and self.value_input.hasFocus()):
            self.value_input.setText(input_spec.text)
            self.value_input.setCursorPosition(0)
            # A truncated number is misleading. The input never shrinks again, so its width is stable during a drag.
            if len(input_spec.text) > 9:
                self._input_layout.setStretchFactor(self.value_input, 4)
        for editor in self.editors:
            if editor.control.is_predictor_key and isinstance(editor.widget, ComboBox):
                editor.widget.set_items(get_test_items(self._session), input_spec.predictor_key if input_spec else None)

    def _submit_value(self) -> None:
        if self._input_spec and self.value_input.isModified():
            self.value_input.setModified(False)
            previous_project = self._session.project
            self._session.build_and_apply_edit(partial(self._input_spec.build_edit, self.value_input.text().strip()))
            if self._session.project is previous_project:
                self._update_value_input()

    def _set_mode(self, mode: Any) -> None:
        if mode is None:
            self._session.apply_edits(RemoveAnalysis(self._analysis_name))
        else:
            self._set_option(self._mode_option_name, mode)

    def _set_option(self, name: str, value: Any) -> None:
        self._session.update_analysis_options(self._analysis_name, {name: value})
