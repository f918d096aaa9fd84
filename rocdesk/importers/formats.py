"""The supported file suffixes, and the supported separators and encodings with their display names."""

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICAL_SUFFIXES = (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
READER_SUFFIXES = (".imrmc", ".lrc")
SUFFIXES = TEXT_SUFFIXES + WORKBOOK_SUFFIXES + STATISTICAL_SUFFIXES + READER_SUFFIXES

# In order of preference where several fit: a comma or a space is more often part of a cell than a tab is.
SEPARATORS = {"\t": "Tabs", ";": "Semicolons", "|": "Vertical bars", ",": "Commas", " ": "Spaces"}

# Keys are the canonical names from `codecs.lookup`.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 little-endian",
    "utf-16-be": "UTF-16 big-endian",
    "utf-32": "UTF-32",
    "cp1252": "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp932": "Shift JIS (Japanese)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "cp950": "Big5 (Traditional Chinese)",
    "cp949": "Windows-949 (Korean)",
    "mac-roman": "Mac Roman",
    "cp850": "DOS 850 (Western European)",
}
