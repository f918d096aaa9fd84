"""Fallback fonts for characters that the bundled font lacks, such as Chinese and Arabic."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from rocdesk.core.resources import get_resource_path

_MATPLOTLIB_FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts" / "ttf"


@dataclass(frozen=True)
class FontSet:
    families: list[str]
    directories: list[Path]
    warnings: list[str]


def find_fonts(text: str) -> FontSet:
    """Return the bundled font and the fallbacks that `text` needs, with a warning if a character has no font."""
    characters = (character for character in set(text) if character.isprintable() and not character.isascii())
    return _find_fonts_for_code_points(frozenset(map(ord, characters)))


@lru_cache(maxsize=16)
def _find_fonts_for_code_points(code_points: frozenset[int]) -> FontSet:
    bundled_directory = get_resource_path("fonts")
    default_font = bundled_directory / "Inter-Regular.ttf"
    _register_font(bundled_directory / "Inter-Bold.ttf")
    missing_code_points = code_points
    font_paths: list[Path] = []
    for path in _iter_candidate_fonts(default_font, _MATPLOTLIB_FONT_DIRECTORY / "DejaVuSans.ttf"):
        if supported_code_points := _get_supported_code_points(path, missing_code_points):
            missing_code_points -= supported_code_points
            font_paths.append(path)
        if not missing_code_points:
            break
    warnings = []
    if missing_code_points:
        examples = "".join(map(chr, sorted(missing_code_points)[:10]))
        warnings.append(
            f"This computer has no font for “{examples}”, which shows as boxes. Install one, and export again."
        )
    families = list(dict.fromkeys(map(_register_font, [default_font, *font_paths])))
    directories = list(dict.fromkeys([bundled_directory, *(path.parent for path in font_paths)]))
    return FontSet(families, directories, warnings)


def _iter_candidate_fonts(*preferred_paths: Path) -> Iterator[Path]:
    yield from preferred_paths
    yield from sorted(map(Path, font_manager.findSystemFonts()), key=_get_font_sort_key)


def _get_font_sort_key(path: Path) -> tuple[bool, bool, str]:
    """Return a key that sorts regular sans-serif fonts first."""
    name = path.name.lower()
    is_styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin", "black", "emoji"))
    return is_styled or "lastresort" in name, "serif" in name or "mono" in name, name


def _get_supported_code_points(path: Path, code_points: frozenset[int]) -> set[int]:
    try:
        font = FT2Font(str(path))
    except OSError, RuntimeError:
        return set()
    return {code_point for code_point in code_points if font.scalable and font.get_char_index(code_point)}


@cache
def _register_font(path: Path) -> str:
    """Add the font to matplotlib, and return its family name."""
    font_manager.fontManager.addfont(path)
    return FT2Font(str(path)).family_name
