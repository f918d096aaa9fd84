"""The frozen schema describes the JSON parts of every released project."""

import json
import zipfile

import pytest

from rocdesk.project.storage.format1_schema import Manifest, Settings
from tests.released.fixtures import PROJECT_NAMES, get_project_path


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_schema_parses_project_without_loss(name):
    with zipfile.ZipFile(get_project_path(name)) as archive:
        for part, model in (("manifest.json", Manifest), ("settings.json", Settings)):
            content = archive.read(part)
            parsed = model.model_validate_json(content, strict=True)
            assert parsed.model_dump(mode="json", exclude_unset=True) == json.loads(content)
