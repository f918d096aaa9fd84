import os
import shlex
import subprocess
import sys

import pytest
from pypdf import PdfReader

from tests.support.input_cases import INPUTS_DIRECTORY
from tests.support.tables import EXAMPLE_ARGUMENTS, EXAMPLE_PATH, SPECIAL_NAMES, read_results, write_csv

ALL_ANALYSIS_ARGUMENTS = shlex.split(
    "--partial specificity=0.8:1 --cutoff youden --prevalence 0.05 --at specificity=0.9 --precision-recall --hull "
    "--binormal --bands --mann-whitney --non-inferior-to Radius --margin 0.05 --replicates 200"
)


def test_printed_tables_match_proc(report):
    # pROC: ci.auc(roc(Diagnosis, Radius)) is 0.9375 (0.9170 to 0.9580).
    status, stdout, _ = report(*EXAMPLE_ARGUMENTS, "--ci", "wald")
    assert status == 0
    assert "0.938  0.917 to 0.958" in stdout
    assert "212 positive (Malignant), 357 negative (Benign); higher values mean positive." in stdout


def test_saved_project_reproduces_exports_without_options(report, tmp_path):
    original_paths = [tmp_path / "a.csv", tmp_path / "a.pdf"]
    reproduced_paths = [tmp_path / "b.csv", tmp_path / "b.pdf"]
    project_path = tmp_path / "study.rocdesk"
    output_arguments = [f"--out={path}" for path in (*original_paths, project_path)]
    assert report(*EXAMPLE_ARGUMENTS, *ALL_ANALYSIS_ARGUMENTS, *output_arguments)[0] == 0
    assert report(project_path, *(f"--out={path}" for path in reproduced_paths))[0] == 0
    assert [path.read_bytes() for path in original_paths] == [path.read_bytes() for path in reproduced_paths]
    pages = PdfReader(original_paths[1]).pages
    assert not any(page.images for page in pages)
    text = " ".join(page.extract_text() for page in pages)
    for expected in ("Methods", "DeLong ER", "0.938", "≥ 15.05", "SHA-256"):
        assert expected in text


@pytest.mark.parametrize("name", ["roc", "patients", "by-cutoff", "precision-recall", "normal-deviate"])
def test_plot_option_exports_each_figure(report, tmp_path, name):
    path = tmp_path / "plot.pdf"
    analysis_arguments = ["--cutoff", "grey", "--precision-recall", "--binormal"]
    assert report(*EXAMPLE_ARGUMENTS, *analysis_arguments, "--plot", f"{name}={path}")[0] == 0
    assert "Radius" in PdfReader(path).pages[0].extract_text()


def test_points_file_spans_the_whole_curve(report, tmp_path):
    input_path = write_csv(tmp_path / "d.csv", truth=[1, 1, 0, 1, 0, 0], x=[1, 2, 2, 3, 4, 5])
    report(
        input_path, "--truth", "truth", "--positive", 1, "--test", "x", "--lower", "x", "--points", tmp_path / "p.csv"
    )
    rows = read_results(tmp_path / "p.csv")
    actual = [(row["positive_if"], row["tp"], row["fp"], row["lr_positive"]) for row in rows]
    expected = [("≤ 1", 1, 0, float("inf")), ("≤ 2", 2, 1, 2), ("≤ 3", 3, 1, 3), ("≤ 4", 3, 2, 1.5), ("≤ 5", 3, 3, 1)]
    assert actual == [("nobody", 0, 0, None), *expected]


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("--test Radiu", "--test: There is no column “Radiu”. The nearest names are “Radius”"),
        ("--positive Yes --positive Benign", "only one class"),
        ("--lower Symmetry", "--lower: “Symmetry” is not one of the tests"),
        ("--partial specificity=0.9:0.9", "--partial: The range must run"),
        ("--partial specificity=80:100", "--partial"),
        ("--level 95", "--level"),
        ("--cutoff best", "--cutoff: “best” should be"),
        ("--cutoff sensitivity=90", "--cutoff"),
        ("--cutoff youden --cutoff cost", "one criterion"),
        ("--cutoff Radius=high", "must be a number"),
        ("--cutoff Radius=<15", "points the other way"),
        ("--cutoff Radius=1,500", "two ways"),
        ("--cutoff cost --cost-fn 0", "--cost-fn"),
        ("--prevalence 5", "--prevalence"),
        ("--non-inferior-to Radius", "--margin"),
        ("--plot hull=x.pdf", "no figure “hull”"),
        ("--out x.txt", "--out"),
        ("--where Radius>1000", "meets the filter"),
    ],
)
def test_data_error_names_its_cause_and_writes_no_file(report, tmp_path, monkeypatch, arguments, expected_text):
    monkeypatch.chdir(tmp_path)
    status, stdout, stderr = report(*EXAMPLE_ARGUMENTS, *shlex.split(arguments), "--out", "results.csv")
    assert (status, stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert expected_text in stderr


@pytest.mark.parametrize(
    ("content", "expected_text"), [(b"", "empty"), (bytes(range(256)) * 9, "binary"), (b"PK\x03\x04junk", "damaged")]
)
def test_file_without_table_is_rejected(report, tmp_path, content, expected_text):
    path = tmp_path / "data.csv"
    path.write_bytes(content)
    status, _, stderr = report(path, "--truth", "a", "--test", "b")
    assert status == 2
    assert expected_text in stderr


def test_ambiguous_positive_label_raises_with_an_option_for_each_label(report, tmp_path):
    input_path = write_csv(tmp_path / "d.csv", group=[1, 1, 2, 2], x=[1, 2, 3, 4])
    status, _, stderr = report(input_path, "--truth", "group", "--test", "x")
    assert status == 2
    assert "--positive 1" in stderr
    assert "--positive 2" in stderr


def test_input_file_is_never_overwritten(report, tmp_path):
    input_path = tmp_path / "data.csv"
    input_path.write_bytes(EXAMPLE_PATH.read_bytes())
    status, _, stderr = report(input_path, *EXAMPLE_ARGUMENTS[1:], "--out", tmp_path / "." / "data.csv")
    assert (status, input_path.read_bytes()) == (2, EXAMPLE_PATH.read_bytes())
    assert "never overwrites" in stderr


def test_user_text_is_exported_literally(report, tmp_path):
    scores = {name: [(7 * row + 3 * index) % 11 for row in range(12)] for index, name in enumerate(SPECIAL_NAMES)}
    input_path = write_csv(tmp_path / "d.csv", **{"@truth": ["=yes", "<i>no"] * 6}, **scores)
    arguments = [input_path, "--truth", "@truth", "--positive", "=yes", "--cutoff", "youden"]
    arguments += [f"--test={name}" for name in SPECIAL_NAMES]
    paths = {name: tmp_path / name for name in ("r.csv", "r.pdf", "f.pdf", "p.csv")}
    report_arguments = ["--out", paths["r.csv"], "--out", paths["r.pdf"]]
    report(*arguments, *report_arguments, "--figure", paths["f.pdf"], "--points", paths["p.csv"])
    for name in ("r.csv", "p.csv"):
        rows = read_results(paths[name])
        assert {row["test"] for row in rows} - {None} == {"'=1+1", *SPECIAL_NAMES[1:]}
        assert not [cell for row in rows for cell in row.values() if isinstance(cell, str) and cell[0] in "=+-@"]
    for name in ("r.pdf", "f.pdf"):
        text = " ".join(page.extract_text() for page in PdfReader(paths[name]).pages)
        assert [word for word in (*SPECIAL_NAMES[:4], SPECIAL_NAMES[-1]) if word not in text] == []
    assert [word for word in SPECIAL_NAMES if word not in report(*arguments)[1]] == []


def test_report_needs_neither_display_nor_qt(tmp_path):
    headless_environment = {
        key: value for key, value in os.environ.items() if "DISPLAY" not in key and not key.startswith("QT_")
    }
    script = "import sys; from rocdesk.__main__ import main; main(sys.argv[1:]); sys.exit('PySide6' in sys.modules)"
    input_path = INPUTS_DIRECTORY / "02_positive_sorts_first.csv"
    arguments = ["report", input_path, "--truth", "biopsy", "--test", "psa", "--out", tmp_path / "r.pdf"]
    assert (
        subprocess.run([sys.executable, "-c", script, *arguments], env=headless_environment, check=False).returncode
        == 0
    )
    assert (tmp_path / "r.pdf").exists()
    if sys.platform == "linux":
        gui_process = subprocess.run(
            [sys.executable, "-m", "rocdesk"], env=headless_environment, capture_output=True, text=True, check=False
        )
        assert gui_process.returncode == 2
        assert "rocdesk report" in gui_process.stderr


def test_sample_size_needs_no_data_file(report, tmp_path):
    # pROC: power.roc.test(auc = 0.73, power = 0.95) gives 36.75 of each.
    status, stdout, _ = report("--sample-size", "auc", "--auc", 0.73, "--size-power", 0.95)
    assert status == 0
    assert "37 positive and 37 negative patients are needed" in stdout
    assert report("--sample-size", "rates", "--out", tmp_path / "plan.pdf", "--figure", tmp_path / "plan.svg")[0] == 0
    assert "out of reach" in report("--sample-size", "paired", "--auc", 0.7)[2]
