"""Which of the user's texts a report may quote. Free text in a cell can hold a name or a record number."""

import re
from collections.abc import Sequence

from rocdesk.core.text import format_count, format_list

_MAX_QUOTED_TEXTS = 8
# A label is a category if this many patients share it. The higher count applies to a label with a number or a date.
_MIN_SHARED_COUNT = 3
_MIN_CATEGORY_COUNT = 10
_NUMBER_OR_DATE = re.compile(r"\d{4}|\d+[./-]\w+[./-]\d+")
# A code such as 999, -9.9 or 4b.
_SHORT_CODE = re.compile(
    r"[<>≤≥]?=? ?[-+−]?\d{1,3}(?:[.,]\d{1,4})?[a-d+%]?|-?(\d)\1{2,4}[789]|[A-Za-z]\d[a-d]?|[^\w]{1,4}"
)
_COMMON_WORDS = frozenset(
    """n d a na nd ns nt nr unk lod loq lloq uloq blq bdl tnd tntc qns no not non none nil done known available
    applicable assessed assessable evaluable diagnostic recorded read tested measured detected detectable undetectable
    undetermined unknown missing lost pending invalid failed error other below above over range too low high limit
    result sample insufficient inadequate haemolysed hemolysed hemolyzed clotted lipaemic lipemic icteric refused
    declined withdrawn excluded indeterminate equivocal inconclusive uncertain unclear borderline suspicious atypical
    yes y positive negative pos neg benign malignant normal abnormal male female m f name value div ref num""".split()
)
# Matches a lower-case label such as "b", "centre a", "stage iiia" or "40-49".
_CODED_CATEGORY = re.compile(
    r"(?:(?:cent(?:re|er)|site|hospital|clinic|group|arm|cohort|batch|stage|grade|type|class|category|bi-?rads|cin)"
    r"[ _-]?)?(?:[a-z]|\d{1,2}[a-d]?|(?:i{1,3}|iv|vi?)[a-c]?)|\d{1,3} ?[-–] ?\d{1,3}"
)
_CLINICAL_WORD = re.compile(
    r"\w*(?:carcin|sarc|aden|lymph|melan|fibr|lip|papill|hamart|blast|cyt|angi|gli|my|granul|terat|myel|theli)oma"
    r"|\w{3,}(?:itis|plasia|pathy|a?emia)|cancer|tumou?r|cyst|polyp|metasta(?:sis|ses|tic)|invasive|in|situ|[dl]cis"
    r"|diseased?|healthy|ill|well|sick|cases?|controls?|present|absent|true|false|dead|died|alive|mild|moderate|severe"
    r"|probabl[ey]|possibl[ey]|definite(?:ly)?|unverified|unsatisfactory|intermediate|m[ae]n|wom[ae]n"
)


def is_quotable(text: str) -> bool:
    """Return whether `text` can't identify anyone: it is a short code, or consists of common words only."""
    if _SHORT_CODE.fullmatch(text.strip()):
        return True
    return set(re.findall(r"\w+", text.casefold())) <= _COMMON_WORDS | {"0"}


def is_quotable_label(text: str, patient_count: int, *, is_strict: bool = False) -> bool:
    """Return whether a label that `patient_count` patients have is a category, as opposed to a remark on one patient.

    With `is_strict`, a label that is not a single word needs the same count as one that contains a number.
    """
    needs_category_count = _NUMBER_OR_DATE.search(text) or (is_strict and not text.isalpha())
    if patient_count >= (_MIN_CATEGORY_COUNT if needs_category_count else _MIN_SHARED_COUNT) or is_quotable(text):
        return True
    text = text.strip().casefold()
    words = set(re.findall(r"\w+", text)) - _COMMON_WORDS
    return bool(_CODED_CATEGORY.fullmatch(text)) or all(map(_CLINICAL_WORD.fullmatch, words))


def format_private_list(texts: Sequence[str]) -> str:
    """Return the texts for a report, with those that are not quotable only counted: “999” and 2 other texts."""
    items = [f"“{text}”" for text in texts if is_quotable(text)][:_MAX_QUOTED_TEXTS]
    if hidden_count := len(texts) - len(items):
        items.append(format_count(hidden_count, "other text" if items else "text"))
    return format_list(items)
