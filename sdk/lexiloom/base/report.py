"""What a call left out, changed or assumed."""

from collections import Counter

import msgspec


class Report(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`model.report` holds one after training or loading, and `embed(report=...)` sends one for each call."""

    format: str = ""
    """The format of the file that a model was loaded from."""
    encodings: dict[str, int] = {}
    """Each encoding that was used, with the number of files read in it."""
    rare_words: int = 0
    """Distinct words left out for falling under `min_count`."""
    rare_tokens: int = 0
    """Occurrences of those words."""
    repeated_words: int = 0
    """Rows of a vector file that were left out because their word had a row already."""
    rows: int = 0
    """The rows of a file that were embedded or written."""
    skipped_rows: int = 0
    """Rows of a table whose cell was empty."""
    replaced_characters: int = 0
    """Bytes that could not be decoded, and NULs, which became U+FFFD under `errors="replace"`."""
    unknown_tokens: dict[str, int] = {}
    """Tokens that have no vector, with how often each occurred."""
    empty_rows: tuple[int, ...] = ()
    """Positions of the texts that had no known token and were given zeros."""
    unanswered_rows: tuple[int, ...] = ()
    """Positions of the texts that got no prediction, since they were blank or had no known token."""
    notes: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        """The report as sentences."""
        lines = [f"Read {_counted(count, 'file')} as {name}." for name, count in self.encodings.items()]
        if self.rare_words:
            lines.append(f"Left out {self.rare_words:,} words under min_count ({self.rare_tokens:,} tokens).")
        if self.repeated_words:
            lines.append(f"Left out {self.repeated_words:,} repeated words; the first of each is kept.")
        if self.skipped_rows:
            lines.append(f"Skipped {_counted(self.skipped_rows, 'empty row')}.")
        if self.replaced_characters:
            lines.append(f"Replaced {_counted(self.replaced_characters, 'damaged character')} with U+FFFD.")
        if self.unknown_tokens:
            unknown = Counter(self.unknown_tokens)
            commonest = ", ".join(repr(token) for token, _ in unknown.most_common(5))
            lines.append(f"{unknown.total():,} tokens have no vector, most often {commonest}.")
        if self.empty_rows:
            lines.append(f"{len(self.empty_rows):,} texts have no known token and were given zeros.")
        if self.unanswered_rows:
            lines.append(f"No prediction for {_counted(len(self.unanswered_rows), 'text')}: blank, or no known token.")
        return [*lines, *self.notes]

    def with_reading(self, other: "Report") -> "Report":
        """This report, plus what another says of the files that were read."""
        return msgspec.structs.replace(
            self,
            encodings=dict(Counter(self.encodings) + Counter(other.encodings)),
            skipped_rows=self.skipped_rows + other.skipped_rows,
            replaced_characters=self.replaced_characters + other.replaced_characters,
            notes=tuple(dict.fromkeys([*self.notes, *other.notes])),
        )


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
