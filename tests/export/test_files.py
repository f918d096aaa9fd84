import zipfile
from datetime import UTC, datetime

import docx
import numpy as np
import openpyxl
import pytest
from PIL import Image
from pypdf import PdfReader

from rocdesk.export.text import add_direction_marks
from tests.support.input_cases import INPUTS_DIRECTORY
from tests.support.tables import EXAMPLE_ARGUMENTS, SPECIAL_NAMES, write_csv


@pytest.fixture
def long_name_arguments(tmp_path):
    """Return the arguments for a table with many predictors, whose names are long or contain special characters."""
    rng = np.random.default_rng(1)
    names = [*SPECIAL_NAMES, "A very long name for a marker " * 3, "unbroken" * 9, "#N/A\x07"]
    scores = {name.strip(): (rng.normal(size=40) + np.arange(40) % 2).round(2) for name in names}
    path = write_csv(tmp_path / "d.csv", ill=np.arange(40) % 2, **scores)
    return [path, "--truth", "ill", *(f"--test={name}" for name in scores)]


def build_path_arguments(flag, paths):
    return [argument for path in paths for argument in (flag, path)]


def extract_pdf_text(pages):
    """Return the text of `pages`, with each run of whitespace replaced by one space."""
    return " ".join(" ".join(page.extract_text().split()) for page in pages)


@pytest.mark.parametrize(
    ("options", "expected_width"),
    [
        (["--figure-size", "double"], 1740),
        (["--figure-width", 60, "--font-size", 10], 600),
        (["--legend", "upper-left"], 850),
    ],
)
def test_figure_has_requested_width_and_is_not_clipped(report, long_name_arguments, tmp_path, options, expected_width):
    assert report(*long_name_arguments, *options, "--dpi", 254, "--figure", tmp_path / "f.png")[0] == 0
    foreground_mask = np.array(Image.open(tmp_path / "f.png").convert("L")) < 250
    assert foreground_mask.shape[1] == pytest.approx(expected_width, abs=1)
    assert not (foreground_mask[[0, -1]].any() or foreground_mask[:, [0, -1]].any())


def test_each_figure_format_applies_the_style(report, tmp_path):
    paths = {suffix: tmp_path / f"f.{suffix}" for suffix in ("pdf", "svg", "eps", "tiff")}
    series_arguments = ["--name", "Radius=Mean radius", "--colour", "Radius=#123456", "--line", "Texture=dotted"]
    style_arguments = ["--percentages", "--specificity-axis", "--bands", "--dpi", 1200]
    path_arguments = build_path_arguments("--figure", paths.values())
    assert report(*EXAMPLE_ARGUMENTS, *series_arguments, *style_arguments, *path_arguments)[0] == 0
    page = PdfReader(paths["pdf"]).pages[0]
    assert float(page.mediabox.width) == pytest.approx(85 / 25.4 * 72)
    for expected in ("Mean radius", "Specificity (%)", "100"):
        assert expected in page.extract_text()
    for font in page["/Resources"]["/Font"].values():
        assert "/FontFile2" in font.get_object()["/DescendantFonts"][0]["/FontDescriptor"]
    assert "#123456" in paths["svg"].read_text(encoding="utf-8")
    assert paths["eps"].read_bytes().startswith(b"%!PS-Adobe-3.0 EPSF")
    with Image.open(paths["tiff"]) as image:
        assert (image.mode, image.info["dpi"], image.width) == ("RGB", (1200, 1200), pytest.approx(4016, abs=1))


def test_greyscale_has_no_colour(report, tmp_path):
    analysis_arguments = ["--cutoff", "youden", "--partial", "sensitivity=0.9:1"]
    report(*EXAMPLE_ARGUMENTS, *analysis_arguments, "--greyscale", "--dpi", 100, "--figure", tmp_path / "f.png")
    assert np.ptp(np.array(Image.open(tmp_path / "f.png").convert("RGB")), axis=2).max() == 0


def test_user_text_is_stored_literally_in_word_and_excel(report, long_name_arguments, tmp_path):
    assert (
        report(*long_name_arguments, "--title", "=<b>&", "--out", tmp_path / "r.docx", "--out", tmp_path / "r.xlsx")[0]
        == 0
    )
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx") for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value is not None} == {"s", "n"}
    assert {*SPECIAL_NAMES, "=<b>&"} <= {cell.value for cell in cells}
    assert set(SPECIAL_NAMES) <= {row.cells[0].text for row in docx.Document(tmp_path / "r.docx").tables[0].rows}


def test_direction_marks_preserve_text_order_around_arabic_names():
    assert add_direction_marks("مؤشر أول − مؤشر 0.7") == "\u200eمؤشر أول\u200e − مؤشر\u200e 0.7"


def test_pdf_has_requested_title_paper_and_sections(report, tmp_path):
    report_arguments = ["--title", "A study", "--author", "The group", "--paper", "letter", "--omit", "comparison"]
    report(*EXAMPLE_ARGUMENTS, *report_arguments, "--flow", "--cutoff", "youden", "--out", tmp_path / "r.pdf")
    pages = PdfReader(tmp_path / "r.pdf").pages
    first_page_text = extract_pdf_text(pages[:1])
    full_text = extract_pdf_text(pages)
    assert (pages[0].mediabox.width, pages[0].mediabox.height) == (612, 792)
    for expected in ("A study", "The group", "The AUC was 0.938", "Figure 1", "1 of "):
        assert expected in first_page_text
    assert "Comparison of AUCs" not in full_text
    # 161 true and 11 false positives.
    assert "(n = 172)" in full_text


def test_reports_omit_patient_identifiers_and_directories_by_default(report, tmp_path):
    def export_all_text(*arguments):
        paths = {suffix: tmp_path / f"r.{suffix}" for suffix in ("pdf", "csv", "docx", "xlsx")}
        assert report(*arguments, *build_path_arguments("--out", paths.values()))[0] == 0
        texts = []
        for suffix in ("docx", "xlsx"):
            with zipfile.ZipFile(paths[suffix]) as archive:
                texts += [archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml")]
        texts.append(paths["csv"].read_text(encoding="utf-8"))
        texts += [page.extract_text() for page in PdfReader(paths["pdf"]).pages]
        return " ".join(texts)

    study_arguments = ["--truth", "cancer", "--test", "he4", "--where", "patient!=P017"]
    text = export_all_text(INPUTS_DIRECTORY / "12_missing_breaks_pairing.csv", *study_arguments, "--flow", "--screen")
    assert "12_missing_breaks_pairing.csv" in text
    for private_text in ("P017", "P001", INPUTS_DIRECTORY.name):
        assert private_text not in text
    assert "Missing: C0" in export_all_text(INPUTS_DIRECTORY / "32_readers_missing_reads.csv", "--name-cases")


def test_tiff_is_not_subject_to_the_pixel_limit_for_untrusted_images(report, tmp_path, monkeypatch):
    # A lower limit stands for 300 mm at 1200 dpi, which is too slow for a test.
    with monkeypatch.context() as patch:
        patch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
        assert report(*EXAMPLE_ARGUMENTS, "--dpi", 254, "--figure", tmp_path / "f.tiff")[0] == 0
    with Image.open(tmp_path / "f.tiff") as image:
        assert image.width == pytest.approx(850, abs=1)


def test_word_file_has_the_current_date_and_compatibility_mode(report, tmp_path):
    start_time = datetime.now(UTC).replace(microsecond=0)
    report(*EXAMPLE_ARGUMENTS, "--out", tmp_path / "r.docx")
    document = docx.Document(tmp_path / "r.docx")
    assert start_time <= document.core_properties.created == document.core_properties.modified <= datetime.now(UTC)
    assert document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']/@w:val") == ["15"]
