"""The only dispatch from a study's design to its sample."""

from rocdesk.core.cache import weak_cache
from rocdesk.study.checks import check_spec
from rocdesk.study.pipeline import build_cohort
from rocdesk.study.samples.base import Sample
from rocdesk.study.samples.binary import BinarySample, build_binary_sample
from rocdesk.study.samples.readers import ReaderSample, build_reader_sample
from rocdesk.study.spec import PatientDesign, ReaderDesign, StudySpec
from rocdesk.table.variable_table import VariableTable


def get_sample_type(spec: StudySpec) -> type[Sample]:
    match spec.design:
        case PatientDesign():
            return BinarySample
        case ReaderDesign():
            return ReaderSample


@weak_cache
def build_sample(variables: VariableTable, spec: StudySpec) -> Sample:
    """Raises a DataError for the first question that the data leave open."""
    check_spec(variables, spec)
    cohort = build_cohort(variables, spec)
    match spec.design:
        case PatientDesign():
            return build_binary_sample(variables, spec, spec.design, cohort)
        case ReaderDesign():
            return build_reader_sample(variables, spec, spec.design, cohort)
