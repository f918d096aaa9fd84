from tests.support.input_cases import (
    INPUTS_DIRECTORY,
    approx_reference,
    assert_contains_words,
    assert_expected_records,
    build_case_arguments,
    parametrize_input_cases,
)
from tests.support.tables import read_results


@parametrize_input_cases
def test_input_case_gives_expected_results_or_error(case, report, tmp_path):
    output_path = tmp_path / "results.csv"
    status, stdout, stderr = report(*build_case_arguments(case), "--out", output_path)
    if words := case["expect"].get("refusal"):
        assert (status, output_path.exists()) == (2, False)
        assert_contains_words(words, stderr)
        return
    assert status == 0
    assert stderr == "" or stderr.startswith("rocdesk: Missing: C")
    assert_expected_records(case, read_results(output_path), stdout)
    if available_case_results := case["expect"].get("available"):
        report(*build_case_arguments(case), "--own-patients", "--out", output_path)
        auc_rows = {row["test"]: row for row in read_results(output_path) if row["quantity"] == "auc"}
        for predictor, expected in available_case_results.items():
            actual = [auc_rows[predictor][key] for key in ("estimate", "n_positive", "n_negative")]
            assert actual == approx_reference(list(expected.values()))


def test_repeated_patient_identifier_raises_with_patient_option(report):
    status, _, stderr = report(
        INPUTS_DIRECTORY / "27_several_lesions_a_patient.csv", "--truth", "metastatic", "--test", "short_axis_mm"
    )
    assert status == 2
    assert "--patient patient" in stderr
