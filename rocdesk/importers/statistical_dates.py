"""Dates and times in SPSS, Stata and SAS files. pyreadstat's own conversion fails on one invalid value."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

_DAY = timedelta(days=1)
_SECOND = timedelta(seconds=1)
_MILLISECOND = timedelta(milliseconds=1)
_SPSS_EPOCH = datetime(1582, 10, 14)
_SAS_AND_STATA_EPOCH = datetime(1960, 1, 1)


@dataclass(frozen=True)
class DateFormat:
    """A variable whose display format matches `pattern` stores a number of `unit`s since `epoch`."""

    pattern: str
    kind: Literal["date", "datetime", "time"]
    epoch: datetime
    unit: timedelta

    def format_value(self, value: float) -> str:
        try:
            offset = value * self.unit
            timestamp = self.epoch + offset
        except OverflowError:
            return f"invalid date ({value:.15g})"
        if self.kind == "time":
            return str(timestamp.time() if offset.days == 0 else offset)
        return str(timestamp.date() if self.kind == "date" else timestamp)


_DATE_FORMATS = {
    "SPSS": (
        DateFormat(r"[AEJS]?DATE[\d.]*", "date", _SPSS_EPOCH, _SECOND),
        DateFormat(r"(DATETIME|YMDHMS)[\d.]*", "datetime", _SPSS_EPOCH, _SECOND),
        DateFormat(r"D?TIME[\d.]*", "time", _SPSS_EPOCH, _SECOND),
    ),
    "Stata": (
        DateFormat(r"%-?t?d.*", "date", _SAS_AND_STATA_EPOCH, _DAY),
        DateFormat(r"%-?tcHH:MM(:SS)?", "time", _SAS_AND_STATA_EPOCH, _MILLISECOND),
        DateFormat(r"%-?t[cC].*", "datetime", _SAS_AND_STATA_EPOCH, _MILLISECOND),
    ),
    "SAS": (
        DateFormat(
            r"(DATE|WEEKDAT[EX]|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(IS|E|B)8601DA)[\d.]*",
            "date",
            _SAS_AND_STATA_EPOCH,
            _DAY,
        ),
        DateFormat(r"DTDATE[\d.]*", "date", _SAS_AND_STATA_EPOCH, _SECOND),
        DateFormat(r"(DATETIME|DATEAMPM|MDYAMPM|(IS|E|B)8601D[TN])[\d.]*", "datetime", _SAS_AND_STATA_EPOCH, _SECOND),
        DateFormat(r"(TIME|HHMM|TOD|TIMEAMPM|(IS|E|B)8601TM)[\d.]*", "time", _SAS_AND_STATA_EPOCH, _SECOND),
    ),
}


def find_date_format(program: str, display_format: str | None) -> DateFormat | None:
    """`program` is "SPSS", "Stata" or "SAS"."""
    return next((item for item in _DATE_FORMATS[program] if re.fullmatch(item.pattern, display_format or "")), None)
