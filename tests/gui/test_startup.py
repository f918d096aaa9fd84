import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these system libraries.")

# Simulates Debian without libxcb-cursor.
SCRIPT = """
import ctypes, shutil, sys
from rocdesk.__main__ import main

def load_library(name):
    if name == "libxcb-cursor.so.0":
        raise OSError(name)

ctypes.CDLL = load_library
shutil.which = lambda name: name if name == "apt-get" else None
{setup}
sys.exit(main([]))
"""


@pytest.mark.parametrize("setup", ["", "sys.modules['PySide6.QtGui'] = None"], ids=["plugin", "import"])
def test_startup_failure_prints_the_installation_command(setup):
    environment = {**os.environ, "QT_QPA_PLATFORM": "unavailable"}
    command = [sys.executable, "-c", SCRIPT.format(setup=setup)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "sudo apt-get install -y -qq fonts-wqy-microhei libxcb-cursor0\n" in result.stderr
    assert "Traceback" not in result.stderr
