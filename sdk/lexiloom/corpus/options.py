"""The options of every call and command that reads a file of texts."""

from typing import Annotated, Any, Literal, Self

from lexiloom.io.encodings import check_encoding
from lexiloom.plugins.options import Options, option


class ReadOptions(Options, frozen=True):
    """How to read a corpus or another file of texts. Each is a keyword of the calls that read one."""

    column: Annotated[
        str | int | None, option("A table's column. For a table with no header, its position from 0.")
    ] = None
    sheet: Annotated[
        str | int | None, option("A workbook's sheet, by name or position from 0. By default, the first that fits.")
    ] = None
    separator: Annotated[str | None, option("The character between a table's cells. By default it is detected.")] = None
    rest_of_line: Annotated[bool, option("Take the rest of each line as a table's last cell, commas and all.")] = False
    encoding: Annotated[str | None, option("The text's encoding. By default it is detected.")] = None
    errors: Annotated[
        Literal["strict", "replace"], option("For a byte that cannot be decoded: stop, or put U+FFFD in its place.")
    ] = "strict"

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator_character or "") != 1 or self.separator in '"\r\n'):
            raise ValueError(f"separator must be one character, or tab; not {self.separator!r}.")
        if self.encoding:
            check_encoding(self.encoding)

    @property
    def separator_character(self) -> str | None:
        """A tab is hard to type in a shell or a form."""
        return "\t" if self.separator in ("tab", "\\t") else self.separator

    @classmethod
    def take(cls, keywords: dict[str, Any], owner: str, **given: Any) -> Self:
        """Remove these options from a call's other `keywords`, and check them with those `given`."""
        own = {name: keywords.pop(name) for name in cls.__struct_fields__ if name in keywords}
        return cls.parse(own | given, owner)
