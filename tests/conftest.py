import os

import pytest
from hypothesis import settings

from rocdesk.__main__ import main
from tests.support import agreement

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
pytest.register_assert_rewrite("tests.support.input_cases", "tests.support.reference")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--agreement", action="store_true", help="print how closely the reference cases were met")


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("agreement"):
        terminalreporter.write_line("\n".join(agreement.format_agreement_table()))


@pytest.fixture
def report(capsys):
    """Runs `rocdesk report`, and gives its exit status, its output and its messages."""

    def run(*arguments):
        status = main(["report", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run
