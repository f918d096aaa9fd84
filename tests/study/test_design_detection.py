import pytest

from rocdesk.study.design_detection import detect_wide_columns
from tests.support.projects import build_test_project


@pytest.mark.parametrize(
    ("names", "expected_readings"),
    [
        (["Arzt 1", "Arzt 2", "CA125"], [("Arzt 1", "Rating"), ("Arzt 2", "Rating")]),
        (
            ["A1_vor", "A1_nach", "A2_vor", "A2_nach"],
            [("A1", "vor"), ("A1", "nach"), ("A2", "vor"), ("A2", "nach")],
        ),
        (["Arzt 1", "Arzt 2", "visit1", "visit2"], []),
        (["Arzt 1", "age"], []),
    ],
)
def test_numbered_columns_are_readers_only_on_request(names, expected_readings):
    project = build_test_project([0, 1], **dict.fromkeys(names, (1, 2)))
    assert detect_wide_columns(project.variables, project.spec) == ()
    columns = detect_wide_columns(project.variables, project.spec, is_requested=True)
    assert [(column.reader, column.modality) for column in columns] == expected_readings
