"""The roles that are proposed for a table that has just been opened."""

import numpy as np

from rocdesk.core.progress import checkpoint
from rocdesk.study.spec import BinaryOutcome, ReaderDesign, StudySpec
from rocdesk.table.variable_table import VariableTable
from rocdesk.table.vocabulary import (
    infer_positive_label,
    is_identifier_header,
    is_modality_header,
    is_outcome_header,
    is_reader_header,
    is_sex_header,
)


def propose_outcome(variables: VariableTable, key: str) -> BinaryOutcome:
    """Return the outcome for a column, with a positive label only if one label plainly means disease."""
    labels = variables.sample_labels(key, 5)
    positive_label = infer_positive_label(labels.names) if labels else None
    return BinaryOutcome(column=key, positive=(positive_label,) if positive_label else ())


def propose_outcome_column(variables: VariableTable) -> str | None:
    """Return the column that looks like a reference standard, if there is exactly one."""
    candidates = []
    for key, name in variables.names.items():
        checkpoint()
        labels = None if is_sex_header(name) else variables.sample_labels(key, 3)
        if labels and len(labels.names) > 1 and (is_outcome_header(name) or infer_positive_label(labels.names)):
            candidates.append(key)
    named_candidates = [key for key in candidates if is_outcome_header(variables.names[key])]
    return next((keys[0] for keys in (named_candidates, candidates) if len(keys) == 1), None)


def infer_reader_table_spec(variables: VariableTable) -> StudySpec | None:
    """Recognise the columns of OR-DBM MRMC: reader, treatment, case, truth (0 or 1) and rating, in that order."""
    if len(variables.names) != 5:
        return None
    predicates = (is_reader_header, is_modality_header, is_identifier_header, is_outcome_header)
    if not all(predicate(name) for predicate, name in zip(predicates, variables.names.values(), strict=False)):
        return None
    reader, modality, case, truth, rating = variables.names
    variable = variables.get(truth)
    if variable.grades or not np.isin(variable.values[~variable.missing_mask], (0, 1)).all():
        return None
    spec = StudySpec(
        outcome=BinaryOutcome(column=truth, positive=("1",)),
        design=ReaderDesign(reader=reader, modality=modality, case=case),
    )
    return spec.select_predictors([rating])
