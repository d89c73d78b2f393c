"""`aliases`: giving every name of a person or a thing one spelling."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

import msgspec
import numpy as np

import lexiloom as lx
from lexiloom_plugins.filters import AliasOptions
from lexiloom_plugins.filters.alias_lists import Alias, parse_alias_items, parse_aliases

MAX_ALIAS_CHARACTERS = 100

_NOT_LETTERS = re.compile(r"[\W_]+")
_INSIDE_LATIN_WORD = re.compile(r"(?<=[^\W\u2e80-\U0003ffff])(?=[^\W\u2e80-\U0003ffff])")


def create(options: AliasOptions, resources: lx.Resources) -> "TokenAliases | TextAliases":
    follows_tokenizer = any(stage.kind == "tokenizer" for stage in resources.earlier)

    def read() -> bytes:
        listed = [one for path in options.path for one in parse_aliases(resources.text(path, options.encoding), path)]
        listed += parse_alias_items(options.words, "words")
        if follows_tokenizer:
            listed += _as_tokens(listed, resources)
        return json.dumps(listed).encode()

    # What was read and checked is saved, so a model keeps its aliases whatever becomes of the rules for reading.
    stored = resources.data("checked aliases", read)
    try:
        listed = msgspec.convert(json.loads(stored), list[Alias])
    except ValueError:
        raise lx.InputError("The saved tokenizer is damaged: its aliases cannot be read.") from None
    names = _names(listed, resources.rewrite)
    return TokenAliases(names, resources.rewrite) if follows_tokenizer else TextAliases(names)


class TokenAliases:
    """After a tokenizer. An alias is a whole token or a run of whole tokens, so 有关/公司 has no 关公."""

    def __init__(self, names: dict[str, str], earlier_rewrite: Callable[[str], str]) -> None:
        self._names = names
        self._earlier_rewrite = earlier_rewrite
        # A name that is cut apart is joined too, or it would not meet its own aliases.
        self._spellings = {*names, *names.values()}
        self._letters = set(map(_letters, self._spellings))
        self._beginnings = {letters[:end] for letters in self._letters for end in range(1, len(letters) + 1)}

    def rewrite(self, text: str) -> str:
        return self._names.get(text, text)

    def mend(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        runs = list(self._runs(tokens))
        if not runs:
            return tokens
        firsts, lasts, spellings = zip(*runs, strict=True)
        first, last = np.array(firsts), np.array(lasts)
        ids, spans = tokens.ids.copy(), tokens.spans.copy()
        ids[first], spans[first, 1] = len(tokens.lexicon) + np.arange(len(runs)), spans[last, 1]
        joined = lx.ranges(first + 1, last - first)
        rows = tokens.rows - joined.searchsorted(tokens.rows)
        strings = [*tokens.lexicon, *spellings], np.delete(ids, joined)
        return lx.TokenBatch(tokens.texts, np.delete(spans, joined, axis=0), rows, strings)

    def _runs(self, tokens: lx.TokenBatch) -> Iterator[tuple[int, int, str]]:
        """The first and last token, and the spelling, of each run that spells an alias. The longest wins."""
        letters = [_letters(self._earlier_rewrite(word)) for word in tokens.lexicon]
        ids, spans, free = tokens.ids, tokens.spans, 0
        firsts = self._openings(letters, ids)
        row_ends = tokens.rows[tokens.rows.searchsorted(firsts, "right")]
        for first, row_end in zip(firsts.tolist(), row_ends.tolist(), strict=True):
            if first < free:
                continue
            so_far, found = letters[ids[first]], None
            for last in range(first + 1, min(row_end, first + MAX_ALIAS_CHARACTERS)):
                so_far += letters[ids[last]]
                start, end = spans[first, 0], spans[last, 1]
                if so_far not in self._beginnings or spans[last, 0] < spans[last - 1, 1]:
                    break
                if end - start > 2 * MAX_ALIAS_CHARACTERS:
                    break
                # The text must spell it too, or 云长 would be found in 云，长.
                if so_far in self._letters:
                    spelling = " ".join(self._earlier_rewrite(tokens.texts.text[start:end]).split())
                    if spelling in self._spellings and not tokens.texts.text[end - 1].isspace():
                        found = first, last, spelling
            if found:
                yield found
                free = found[1] + 1

    def _openings(self, letters: list[str], ids: lx.Ints) -> lx.Longs:
        """Where a token and the next begin an alias. Each distinct pair is tried once."""
        begins = np.fromiter(map(self._beginnings.__contains__, letters), np.bool_, len(letters))
        places = np.flatnonzero(begins[ids[:-1]])
        if not len(places):
            return places
        pairs, numbers = np.unique(ids[places].astype(np.int64) << 32 | ids[places + 1], return_inverse=True)
        opens = [letters[pair >> 32] + letters[pair & 0xFFFFFFFF] in self._beginnings for pair in pairs.tolist()]
        return places.compress(np.array(opens)[numbers])


class TextAliases:
    """Before the tokenizer. An alias is replaced wherever the text has it, but for inside a Latin word."""

    def __init__(self, names: dict[str, str]) -> None:
        self._names = {name: name for name in names.values()} | names  # So 云长 is not found inside the name 关云长.
        self._lengths = sorted(set(map(len, self._names)), reverse=True)
        self._initial = re.compile(f"[{re.escape(''.join({alias[0] for alias in self._names}))}]")

    def rewrite(self, text: str) -> str:
        parts: list[str] = []
        done = 0
        for start, end, name in self.edits(text):
            parts += text[done:start], name
            done = end
        return "".join([*parts, text[done:]])

    def edits(self, text: str) -> Iterator[tuple[int, int, str]]:
        free = 0
        for initial in self._initial.finditer(text):
            start = initial.start()
            if start < free or _INSIDE_LATIN_WORD.match(text, start):
                continue
            for end in (start + length for length in self._lengths if start + length <= len(text)):
                if (name := self._names.get(text[start:end])) and not _INSIDE_LATIN_WORD.match(text, end):
                    if name != text[start:end]:
                        yield start, end, name
                    free = end
                    break


def _letters(word: str) -> str:
    return word if word.isalnum() else _NOT_LETTERS.sub("", word)


def _names(listed: Sequence[Alias], rewrite: Callable[[str], str]) -> dict[str, str]:
    """Each alias's name, both as the earlier stages spell them. A name that is an alias too is followed on."""
    entries: dict[str, Alias] = {}
    for written_alias, written_name, place in listed:
        alias, name = (" ".join(rewrite(word).split()) for word in (written_alias, written_name))
        for written, word in ((written_alias, alias), (written_name, name)):
            if not word:
                raise lx.InputError(f"{place}: nothing is left of {written!r:.80} when it reaches aliases.")
            if len(word) > MAX_ALIAS_CHARACTERS:
                raise lx.InputError(f"{place}: an alias or a name may have {MAX_ALIAS_CHARACTERS} characters.")
        if alias != name and (earlier := entries.setdefault(alias, Alias(alias, name, place))).name != name:
            raise lx.InputError(
                f"{place}: {alias!r} stands for {name!r} here, but for {earlier.name!r} in {earlier.place}. Keep one."
            )
    names: dict[str, str] = {}
    for alias, entry in entries.items():
        chain = {alias: None}
        name = entry.name
        while name in entries and name not in names:
            if name in chain:
                raise lx.InputError(
                    f"{entry.place}: the aliases of {alias!r} go round in a circle. Keep one as the name."
                )
            chain[name], name = None, entries[name].name
        names |= dict.fromkeys(chain, names.get(name, name))
    return names


def _as_tokens(listed: Sequence[Alias], resources: lx.Resources) -> list[Alias]:
    """Entries for aliases that arrive in another spelling, such as `new_york`. One that never arrives is refused."""
    names = _names(listed, resources.rewrite)
    stage = TokenAliases(names, resources.rewrite)
    tokens = resources.tokenize([entry.alias for entry in listed], then=stage)
    assert tokens is not None
    respelt = []
    for (alias, name, place), text, found in zip(listed, tokens.texts.texts, tokens.tokens_by_row(), strict=True):
        wanted = stage.rewrite(" ".join(resources.rewrite(name).split()))
        whole = [token.text for token in found if text[token.start : token.end].strip() == text.strip()]
        if not whole:
            arrives = f"leave only {[token.text for token in found]!r:.80} of it" if found else "drop it"
            raise lx.InputError(
                f"{place}: {alias!r} would never be replaced, because the stages before aliases {arrives}."
                " Put aliases straight after the tokenizer, or give the tokenizer this word in user_dict or words."
            )
        if wanted not in whole:
            respelt.append(Alias(whole[0], name, place))
    return respelt
