"""Finding a font that has every character of a text. matplotlib's own list of fonts is neither used nor changed.

That list is cached on disk, so it would miss a font that was installed after our message asked for one.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontPath, FontProperties, findSystemFonts
from matplotlib.ft2font import FT2Font, LoadFlags

from lexiloom.base.errors import OptionError, OutputError, choices_hint
from lexiloom.io.paths import StrPath

_PREFERRED = [
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "Hiragino Sans GB",
    "PingFang SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "SimHei",
]
_PLAIN_STYLES = ("Regular", "Book", "Normal", "Roman", "W3")
_COMMON_CJK = re.compile("[\u3041-\u30ff\u4e00-\u9fa5\uac00-\ud7a3]")


class Font:
    def __init__(self, path: str, face_index: int = 0) -> None:
        self._path = FontPath(path, face_index)
        face = FT2Font(path, face_index=face_index)
        self.family, self.is_plain, self.faces = face.family_name, face.style_name in _PLAIN_STYLES, face.num_faces
        # Apple's LastResort has a box for every character, and matplotlib cannot draw a font of colour bitmaps.
        self.is_usable = face.scalable and not re.search("Last ?Resort|Color Emoji", self.family)
        self._advances: dict[str, float] = {}

    @cached_property
    def _face(self) -> FT2Font:
        """Opened only on need, since a system can have more fonts than a process may have open files."""
        return FT2Font(self._path.path, face_index=self._path.face_index)

    @property
    def is_truetype(self) -> bool:
        """The others have PostScript outlines, and so the short form of this table, version 0.5."""
        table = self._face.get_sfnt_table("maxp")
        return table is not None and table["version"][0] == 1

    def lacks(self, text: str) -> set[str]:
        return {character for character in text if not self._face.get_char_index(ord(character))}

    def has_any(self, characters: set[str]) -> bool:
        face = FT2Font(self._path.path, face_index=self._path.face_index)
        return any(face.get_char_index(ord(character)) for character in characters)

    def width(self, text: str) -> float:
        """In ems. A character that the font lacks is left to a viewer's fonts, and is taken to be square."""
        for character in set(text) - self._advances.keys():
            if self.lacks(character):
                self._advances[character] = 0 if unicodedata.combining(character) else 1
            else:
                glyph = self._face.load_char(ord(character), LoadFlags.NO_SCALE)
                self._advances[character] = glyph.horiAdvance / self._face.units_per_EM
        return sum(map(self._advances.__getitem__, text))

    def properties(self, size: float) -> FontProperties:
        """An SVG file names the families, and the other formats use the font's file."""
        families = [*dict.fromkeys([self.family, "Arial", *_PREFERRED]), "sans-serif"]
        return FontProperties(family=families, fname=self._path, size=size)


def first_choice(font: StrPath | None) -> Font:
    """The font of this file or family name, or else the one that comes with matplotlib."""
    if font is None:
        return Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    name = os.path.expanduser(font)
    is_file = os.path.isfile(name)
    fonts = _sorted(_fonts_in([name] if is_file else findSystemFonts()))
    for found in fonts:
        if is_file or found.family.casefold() == name.casefold():
            return found
    if is_file:
        raise OptionError(f"{font} is not a font that can be drawn. Give a .ttf, .otf or .ttc file.")
    families = {found.family for found in fonts}
    raise OptionError(f"There is no font or file named {name!r}. {choices_hint(name, families)[:400]}")


def fonts_for(texts: list[str], first: Font) -> tuple[list[tuple[str, Font]], list[str]]:
    """Each text with its font, and the characters that no font could draw, which became code points such as <U+1F600>.

    It is an error if there is no font for everyday Chinese, Japanese or Korean.
    """
    wanted = first.lacks("".join(texts))
    others = [font for font in _sorted(_fonts_in(findSystemFonts())) if font.has_any(wanted)] if wanted else []
    chosen, undrawn = [], dict[str, None]()
    for text in texts:
        font = next((font for font in [first, *others] if not font.lacks(text)), None)
        if font is None:
            font = min([first, *others], key=lambda font: _shortfall(font.lacks(text)))
            lacking = font.lacks(text)
            if _COMMON_CJK.search("".join(lacking)):
                raise OutputError(
                    f"No installed font can draw {text!r}. Install a CJK font, such as Noto Sans CJK (on Debian and"
                    " Ubuntu: apt install fonts-noto-cjk), or give a font's file as `font` (--font). An .svg file"
                    " needs none, since it uses the viewer's fonts."
                )
            undrawn |= dict.fromkeys(sorted(lacking))
            text = text.translate({ord(character): f"<U+{ord(character):04X}>" for character in lacking})
        chosen.append((text, font))
    return chosen, list(undrawn)


def _shortfall(lacking: set[str]) -> tuple[int, int]:
    """To rank fonts for a text that none has whole. One with its Chinese is better than one with its emoji."""
    return len(_COMMON_CJK.findall("".join(lacking))), len(lacking)


def _fonts_in(paths: list[str]) -> Iterator[Font]:
    for path in sorted(paths):
        with suppress(OSError, RuntimeError, ValueError):  # FreeType cannot read it.
            yield (first := Font(path))
            yield from (Font(path, index) for index in range(1, first.faces))


def _sorted(fonts: Iterator[Font]) -> list[Font]:
    def rank(font: Font) -> tuple[bool, int]:
        return not font.is_plain, _PREFERRED.index(font.family) if font.family in _PREFERRED else len(_PREFERRED)

    return sorted((font for font in fonts if font.is_usable), key=rank)
