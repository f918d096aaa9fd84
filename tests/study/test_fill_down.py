import math
import struct

import pandas as pd
import pyreadstat
import pytest

from tests.support.projects import get_error, parse_project


@pytest.mark.parametrize("weight", [0, -1, math.nan])
def test_identifier_is_not_filled_down_past_a_row_that_its_weight_omits(tmp_path, weight):
    path = tmp_path / "a.sav"
    columns = {"id": [1, None, 2, None, 3, None], "truth": [1, 1, 0, 0, 0, 0], "x": [6, 5, 4, 3, 2, 1]}
    pyreadstat.write_sav(pd.DataFrame(columns | {"w": [1, 1, weight, 1, 1, 1]}, dtype=float), path)
    content = bytearray(path.read_bytes())
    # The header's weight_index: the fourth variable.
    struct.pack_into("<i", content, 76, 4)
    path.write_bytes(content)
    options = "--truth truth --positive 1 --test x --patient id --unidentified previous"
    assert "is empty in row 4, and the row above" in get_error(parse_project([path, *options.split()])).message
