"""Words that ROCDesk recognises. They lead to proposals and questions, never to a silent decision."""

import re
from collections.abc import Sequence

from rocdesk.core.text import normalize_text

# Appended to a merged number in the rows after its first, so that a measurement is not counted again.
MERGED_SUFFIX = " (merged)"
_POSITIVE_WORDS = set(
    "yes y true positive pos present malignant cancer carcinoma abnormal disease diseased case cases patients "
    "affected infected ja oui sí positiv positif positivo maligne 阳性 陽性 恶性".split()
)
_NEGATIVE_WORDS = set(
    "0 no n false negative neg absent benign normal healthy control controls unaffected nein non negativ "
    "négatif negativo benigne 阴性 陰性 良性".split()
)
_GRADE_SCALES = [
    "none|no|absent|negative|nil|normal|trace|minimal|slight|mild|moderate|marked|severe|very severe",
    "none|very low|low|intermediate|medium|moderate|high|very high",
    "never|rarely|sometimes|often|always",
    "negative|neg|equivocal|indeterminate|borderline|weak positive|positive|pos|strong positive",
    "no|n|yes|y",
    "false|true",
    "absent|present",
    "normal|abnormal",
    "benign|probably benign|indeterminate|equivocal|suspicious|probably malignant|malignant",
    "definitely normal|probably normal|equivocal|questionable|probably abnormal|definitely abnormal",
    "definitely absent|probably absent|equivocal|probably present|definitely present",
    "0|negative|neg|-|trace|±|+/-|+|1+|++|2+|+++|3+|++++|4+",
    "0|i|ii|iii|iv|v|vi",
    "a|b|c|d|e",
]
_NUMBERED_GRADE = re.compile(r"(\D*?)(\d+)([a-d+]?)")
_OUTCOME_HEADER = re.compile(
    r"truth|diagnos|disease|outcome|reference|gold|status|histolog|patholog|biopsy|malignan|cancer|class|label"
)
_SEX_HEADER = re.compile(r"\b(sex|gender|male|female)\b")
_IDENTIFIER_HEADER = re.compile(
    r"(patient|pat|pt|subject|participant|record|case|study|person)[ _.-]?(id|no|nr|number|code)\.?"
    r"|(hospital|chart|nhs|medical record|file|folder|unit|admission)[ _.-]?(no|nr|num|number|#)\.?"
    r"|(patient|subject|full|last|sur)?[ _.-]?name|patient|subject|participant|case|id|pid|mrn|u?subjid"
)
# Columns that repeat in runs without naming a patient.
_COVARIATE_HEADER = re.compile(
    r"\b(age|year|month|week|day|time|date|score|dose|cent(er|re)|site|batch|plate|pair|match\w*|strat\w*|block)s?\b"
)
_READER = r"(?:reader|rater|observer|radiologist|pathologist|reviewer|leser|lecteur)"
_READER_HEADER = re.compile(rf"{_READER}s?(?:[ _.-]?(?:id|no|nr|number|name))?\.?")
_READER_LABEL = re.compile(rf"(?:r|rd|rdr|obs|rad)[ _.-]?\d+|{_READER}[ _.-]?\w+|dr[ _.] ?\w+")
_MODALITY_HEADER = re.compile(
    r"(?:modality|modalities|treatment|trt|condition|method|mode|arm|technique)(?:[ _.-]?id)?"
)
_MODALITY_LABEL = re.compile(
    r"(?:with|without|no)?[ _-]?(?:ct|mri?|us|pet|x-?ray|cxr|dbt|ffdm|dm|ai|cad|(?:un)?(?:aided|assisted))"
)
_BASELINE_LABEL = re.compile(r"(?:un(?:aided|assisted)|without|no[ _-]|baseline|control|standard|conventional|pre\b).*")
_TRAINING_LABEL = re.compile(r"(?:train(?:ing)?|dev(?:elopment)?|derivation|discovery)(?:[ _-](?:set|cohort))?")
_ALGORITHM_LABEL = re.compile(
    r"(?:ai|cade?|cadx|algorithm|model|cnn|dl|computer|standalone)(?:[ _-]?(?:\d+|score|alone))?"
)
_COUNT_HEADER = re.compile(r"n|counts?|freq|frequency|number|n[ _]patients|number of (patients|cases)")
_UNDETECTED_LABEL = re.compile(
    r"n[./]? ?d\.?|n\.? ?n\.?|tnd|b[dlq]{2}|bl?o[dq]|neg(?:ative?|\.)?|nil|none|(?:<|below\b).*"
    r"|(?:target )?(?:not |non-? ?|un)(?:detect|measur|quantifi)\w*"
)
_OVERRANGE_LABEL = re.compile(r"(?:>|above\b|over ?range).*|alq|uloq|tntc|undet(?:\.|ermined)?|no (?:c[tq]|amp\w*)")
_CYCLE_THRESHOLD_HEADER = re.compile(
    r"(?<![A-Za-z])(?:Ct|[Cc][Qq])(?![a-z])|(?i:pcr.*ct|cycle.threshold|threshold.cycle)"
)
_NO_RESULT_LABEL = re.compile(r"unknown|missing|refused|don.t know|not (done|known|available|applicable|read|assessed)")
_BAND = re.compile(r"(?P<sign>[<>≤≥]=?)? ?(?P<number>\d+(?:[.,]\d+)?)(?: ?(?:[-–+]|to\b).*| ?[^\d]*)")
# Texts that may stand for a missing value among labels. A dash is a result in a column that also has a plus.
PLACEHOLDER_TEXTS = frozenset("?|??|???|*|unknown|missing|not known|not available|not recorded".split("|"))
DASH_TEXTS = frozenset(("-", "--", "---", "–", "—"))


def infer_positive_label(labels: Sequence[str]) -> str | None:
    """Return the one label that plainly means disease. A 1 does so only beside a 0: in 1/2 coding it may not."""
    words = [normalize_text(label) for label in labels]
    positive_words = _POSITIVE_WORDS | {"1"} if sorted(words) == ["0", "1"] else _POSITIVE_WORDS
    matches = [label for label, word in zip(labels, words, strict=True) if word in positive_words]
    return matches[0] if len(matches) == 1 else None


def get_polarity(label: str) -> int:
    """Return 1 for a word that means disease, -1 for one that means its absence, and otherwise 0."""
    word = normalize_text(label)
    return (word in _POSITIVE_WORDS) - (word in _NEGATIVE_WORDS)


def infer_grade_order(labels: Sequence[str]) -> tuple[str, ...] | None:
    """Return the labels from low to high, for a well-known scale, grades such as 4a, or bands such as 70-74."""
    words = {label: normalize_text(label) for label in labels}
    for scale in _GRADE_SCALES:
        ranks = {grade: rank for rank, grade in enumerate(scale.split("|"))}
        if all(word in ranks for word in words.values()):
            return tuple(sorted(labels, key=lambda label: (ranks[words[label]], label)))
    parts = {label: match.groups() for label, word in words.items() if (match := _NUMBERED_GRADE.fullmatch(word))}
    if len(parts) == len(labels) and len({prefix for prefix, _, _ in parts.values()}) == 1:
        return tuple(sorted(labels, key=lambda label: (int(parts[label][1]), parts[label][2])))
    bands = {label: match for label, word in words.items() if (match := _BAND.fullmatch(word))}
    band_keys = {
        label: (float(match["number"].replace(",", ".")), (match["sign"] or "=")[0] not in "<≤")
        for label, match in bands.items()
    }
    is_banded = any(re.search(r"\d ?(?:[-–]|to) ?\d", word) for word in words.values())
    if is_banded and len(set(band_keys.values())) == len(labels):
        return tuple(sorted(labels, key=band_keys.__getitem__))
    return None


def is_outcome_header(header: str) -> bool:
    return bool(_OUTCOME_HEADER.search(normalize_text(header)))


def is_covariate_header(header: str) -> bool:
    return bool(_COVARIATE_HEADER.search(normalize_text(header).replace("_", " ")))


def is_sex_header(header: str) -> bool:
    return bool(_SEX_HEADER.search(normalize_text(header).replace("_", " ")))


def is_cycle_threshold_header(header: str) -> bool:
    """In a PCR, finding nothing is the highest result. In capitals, CT is more often a scan."""
    return bool(_CYCLE_THRESHOLD_HEADER.search(header))


def is_identifier_header(header: str) -> bool:
    return bool(_IDENTIFIER_HEADER.fullmatch(normalize_text(header)))


def is_count_header(header: str) -> bool:
    return bool(_COUNT_HEADER.fullmatch(normalize_text(header)))


def is_reader_header(header: str) -> bool:
    return bool(_READER_HEADER.fullmatch(normalize_text(header)))


def is_modality_header(header: str) -> bool:
    return bool(_MODALITY_HEADER.fullmatch(normalize_text(header)))


def is_reader_label(label: str) -> bool:
    return bool(_READER_LABEL.fullmatch(normalize_text(label)))


def is_modality_label(label: str) -> bool:
    return bool(_MODALITY_LABEL.fullmatch(normalize_text(label)))


def is_algorithm_label(label: str) -> bool:
    return bool(_ALGORITHM_LABEL.fullmatch(normalize_text(label)))


def is_baseline_label(label: str) -> bool:
    return bool(_BASELINE_LABEL.fullmatch(normalize_text(label)))


def is_training_label(label: str) -> bool:
    return bool(_TRAINING_LABEL.fullmatch(normalize_text(label)))


def is_undetected_label(label: str) -> bool:
    return bool(_UNDETECTED_LABEL.fullmatch(normalize_text(label)))


def is_overrange_label(label: str) -> bool:
    return bool(_OVERRANGE_LABEL.fullmatch(normalize_text(label)))


def is_no_result_label(label: str) -> bool:
    return bool(_NO_RESULT_LABEL.fullmatch(normalize_text(label)))
