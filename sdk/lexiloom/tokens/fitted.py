"""What a tokenizer learned of a corpus's words, as a table and as a dictionary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

WordChange = Literal["added", "raised", "removed"]
DICTIONARY_SUFFIXES = (".txt", ".dict", ".dic")

_NEEDS_NO_QUOTES = re.compile(r"[\w+#&.%-]+")


class FoundWord(NamedTuple):
    """One change to a dictionary, with the evidence for it. Logarithms are natural."""

    word: str
    change: WordChange
    """A new word; a known one that was made likelier; or a false one, whose frequency is 0."""
    frequency: int
    tag: str | None
    occurrences: int
    """How often it was a token in the sample."""
    cohesion: float
    """The pointwise mutual information of its weakest split."""
    left_entropy: float
    """The branching entropy of the character before it."""
    right_entropy: float
    surprise: float
    """The log of how many times commoner it is than the dictionary expects."""


@dataclass(frozen=True)
class FittedDictionary:
    """The ability of a pipeline in which a stage was fitted to a corpus's words. It is that stage's `extension`."""

    of_any_stage: ClassVar[bool] = True

    found: Sequence[FoundWord]
    """The words that were added, then raised, then removed, each with the commonest first."""
    listed: Sequence[tuple[str, int | None, str | None]] = ()
    """The user's own entries, as word, frequency and tag. They override those that were found."""

    def words(self, change: WordChange) -> list[str]:
        return [entry.word for entry in self.found if entry.change == change]

    def summary(self) -> str:
        """Such as "added 12 words (玄德, 云长, 魏延, …), raised 3 and removed 40 false ones"."""
        added, raised, removed = self.words("added"), self.words("raised"), self.words("removed")
        examples = f" ({', '.join([*added[:3], '…'] if len(added) > 3 else added)})" if added else ""
        return f"added {len(added):,} words{examples}, raised {len(raised):,} and removed {len(removed):,} false ones"

    def dictionary_text(self) -> str:
        """`word frequency tag` lines, as jieba's `load_userdict` and the option `user_dict` read them."""
        entries = [*((entry.word, entry.frequency, entry.tag) for entry in self.found), *self.listed]
        return "".join(_dictionary_line(*entry) for entry in entries)

    def table_text(self) -> str:
        """`found`, as tab-separated values under a header."""
        rows = [FoundWord._fields, *self.found]
        return "".join("\t".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


def _dictionary_line(word: str, frequency: int | None, tag: str | None) -> str:
    if not _NEEDS_NO_QUOTES.fullmatch(word):
        word = '"' + word.replace('"', '""') + '"'
    return " ".join(str(field) for field in (word, frequency, tag) if field is not None) + "\n"
