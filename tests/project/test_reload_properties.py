"""Edits and exclusions never move to another patient, whatever happens to the file."""

import numpy as np
import pytest

from rocdesk.project.opening import open_project
from rocdesk.project.reload import reload_project
from rocdesk.table.source import ReadOptions
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.support.projects import exclude_rows
from tests.support.tables import write_csv

PATIENT_COUNT = 40
MUTATIONS = ("delete", "insert", "reorder", "renumber", "correct")


def generate_patient(generator, serial_number, is_rating):
    """`serial_number` is the true identity, which is never written to the file."""
    values = {"truth": int(generator.integers(2)), "rating": int(generator.integers(1, 6))}
    if not is_rating:
        values |= {"age": int(generator.integers(20, 90)), "marker": round(generator.lognormal(3), 3)}
    return {"serial_number": serial_number, "identifier": serial_number + 1, "values": values}


def write_patients(path, patients, identifier_header):
    columns = {identifier_header: [patient["identifier"] for patient in patients]} if identifier_header else {}
    columns |= {key: [patient["values"][key] for patient in patients] for key in patients[0]["values"]}
    return write_csv(path, **columns)


def mutate_patients(generator, patients, mutations, is_rating):
    patients = [{**patient, "values": dict(patient["values"])} for patient in patients]
    for offset in range(generator.integers(1, 4)):
        if "delete" in mutations:
            del patients[generator.integers(len(patients))]
        if "insert" in mutations:
            new_patient = generate_patient(generator, PATIENT_COUNT + offset, is_rating)
            patients.insert(generator.integers(len(patients) + 1), new_patient)
        if "correct" in mutations:
            values = patients[generator.integers(len(patients))]["values"]
            key = generator.choice(list(values))
            values[key] = generate_patient(generator, 0, is_rating)["values"][key]
    if "reorder" in mutations:
        generator.shuffle(patients)
    if "renumber" in mutations:
        patients = [{**patient, "identifier": index + 1} for index, patient in enumerate(patients)]
    return patients


def run_trial(path, seed, identifier_header, is_rating):
    """Return the old and new patient of each row that was carried over, and the number of marked rows that remain."""
    generator = np.random.default_rng(seed)
    patients = [generate_patient(generator, index, is_rating) for index in range(PATIENT_COUNT)]
    project = open_project(write_patients(path, patients, identifier_header), ReadOptions())
    marked_rows = generator.choice(PATIENT_COUNT, 10, replace=False).tolist()
    for row in marked_rows[:5]:
        project = exclude_rows(project, [row], str(row))
    for row in marked_rows[5:]:
        project = project.apply_edit(AddStep(SetCells(column="rating", rows=(row,), text=str(100 + row))))
    mutations = [name for bit, name in enumerate(MUTATIONS) if seed >> bit & 1]
    new_patients = mutate_patients(generator, patients, mutations, is_rating)
    write_patients(path, new_patients, identifier_header)
    result = reload_project(project)
    row_pairs = [(int(group.reason), *group.rows) for group in result.project.spec.selection.excluded_rows]
    ratings = result.project.dataset.by_key["rating"].numbers
    row_pairs += [(int(ratings[row]) - 100, row) for row in np.flatnonzero(ratings >= 100)]
    assert bool(result.warnings) == (len(row_pairs) < len(marked_rows))
    remaining_count = sum(patient["serial_number"] in marked_rows for patient in new_patients)
    return [(patients[old_row], new_patients[new_row]) for old_row, new_row in row_pairs], remaining_count


@pytest.mark.parametrize("identifier_header", ["id", "Lfd. Nr.", None])
def test_edits_follow_only_their_patient(tmp_path, identifier_header):
    carried_count = 0
    total_count = 0
    for seed in range(32):
        patient_pairs, remaining_count = run_trial(tmp_path / "d.csv", seed, identifier_header, is_rating=False)
        assert all(old["serial_number"] == new["serial_number"] for old, new in patient_pairs), seed
        carried_count += len(patient_pairs)
        total_count += remaining_count
    assert carried_count > 0.95 * total_count


def test_edits_follow_only_their_patient_when_many_have_equal_values(tmp_path):
    carried_count = 0
    for seed in range(32):
        patient_pairs, _ = run_trial(tmp_path / "d.csv", seed, "id", is_rating=True)
        assert all(old["serial_number"] == new["serial_number"] for old, new in patient_pairs), seed
        carried_count += len(patient_pairs)
    assert carried_count > 100
