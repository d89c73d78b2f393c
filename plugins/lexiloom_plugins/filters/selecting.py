"""`pos` and `drop`: choosing tokens by their part of speech, and by a pattern."""

import math

import regex

import lexiloom as lx
from lexiloom_plugins.filters import DropOptions, PosOptions

MAX_MATCH_SECONDS = 1
MAX_REPEATS = 100_000


class PartOfSpeech:
    def __init__(self, options: PosOptions, resources: lx.Resources) -> None:
        self._options = options
        tags = resources.tags()
        for asked in (*options.keep, *options.drop):
            if asked not in tags:
                raise lx.OptionError(f"pos: there is no tag {asked!r:.60}. The tags are: {', '.join(tags)}.")

    def keep_tag(self, tag: str) -> bool:
        keep, drop = self._options.keep, self._options.drop
        is_kept = not keep or any(self._covers(asked, tag) for asked in keep)
        return is_kept and not any(self._covers(asked, tag) for asked in drop)

    def _covers(self, asked: str, tag: str) -> bool:
        if self._options.exact or asked == tag:
            return asked == tag
        # A second letter names a subclass, and `nr` has its own. A longer tag, such as `eng` or `product`, is a word.
        return tag.startswith(asked) and (len(tag) == 2 or tag.startswith("nr"))


class DropMatches:
    def __init__(self, options: DropOptions, resources: lx.Resources) -> None:
        self._patterns = [_compiled(pattern) for pattern in options.pattern]

    def keep(self, token: str) -> bool:
        for pattern in self._patterns:
            try:
                if pattern.fullmatch(token, concurrent=False, timeout=MAX_MATCH_SECONDS):
                    return False
            except TimeoutError:
                raise lx.InputError(
                    f"drop: the pattern {pattern.pattern!r:.80} took over {MAX_MATCH_SECONDS} s on the token"
                    f" {token!r:.40}, of {len(token):,} characters. Simplify its repeats, or put length(max=100) first."
                ) from None
        return True


def _compiled(pattern: str) -> "regex.Pattern[str]":
    # In plain quotes, \b is a backspace and \1 a control character, which would quietly match nothing.
    if regex.search("[\1-\b]", pattern):
        raise lx.OptionError(
            f'drop: the pattern {pattern!r:.80} holds a control character. Put r before its quotes, as in r"(.)\\1+".'
        )
    # `regex` writes out a repeat's minimum when it compiles, and those of groups may multiply.
    repeats = [(bool(group), max(int(count[:9]), 1)) for group, count in regex.findall(r"(\))?\{0*([0-9]+)", pattern)]
    innermost = max((count for of_group, count in repeats if not of_group), default=1)
    if innermost * math.prod(count for of_group, count in repeats if of_group) > MAX_REPEATS:
        raise lx.OptionError(f"drop: the pattern {pattern!r:.80} asks for over {MAX_REPEATS:,} repeats. Use + instead.")
    try:
        return regex.compile(pattern)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise lx.OptionError(
            f"drop: {pattern!r:.80} is not a regular expression: {error}. Put \\ before a mark that stands for itself."
        ) from None
