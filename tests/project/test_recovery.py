from rocdesk.project.recovery import RecoveryCopy
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.support.project_files import build_special_values_project, requires_posix
from tests.support.projects import compute_records


@requires_posix
def test_recovery_copy_is_private_and_holds_the_latest_project(tmp_path):
    project = build_special_values_project()
    edited_project = project.apply_edit(AddStep(SetCells(column="x", rows=(1,), text="2")))
    recovery_copy = RecoveryCopy(tmp_path)
    recovery_copy.write(project)
    recovery_copy.write(edited_project)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
    assert compute_records(recovery_copy.read()) == compute_records(edited_project) != compute_records(project)
    recovery_copy.remove()
    assert list(tmp_path.iterdir()) == []
