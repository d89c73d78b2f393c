"""`elmo_words`: English in the style of the One Billion Word Benchmark, on which the published models were trained.

Text that is already cut in that style stays as it is.
"""

from functools import cached_property

import regex

import lexiloom as lx

_LETTER = r"[[\p{L}\p{N}\p{M}]--\p{Script=Han}]"
_TOKEN = regex.compile(
    rf"""
    (?P<chinese> \p{{Script=Han}}+ )
    | (?: (?:[A-Za-z]\.){{2,9}} | (?:[A-Z]|Mrs?|Ms|Dr|Prof|St|[JS]r|Gen|Sen|Rep|Gov|Lt|Col|Inc|Corp|Ltd|vs)\. )
      (?![-.]|{_LETTER})
    | {_LETTER}+ (?: (?: [-.] | \.- | (?<=\d),(?=\d) ) {_LETTER}+ )*
    | (?<=\p{{Latin}}) ['’] \p{{Latin}}+
    | ['’] (?i: s|t|d|m|re|ve|ll ) (?!{_LETTER})
    | -+ | \.+
    | [^\s\x1c-\x1f] \p{{M}}*
    """,
    regex.VERBOSE | regex.VERSION1,
)


class ElmoWords:
    def __init__(self, options: lx.Options, resources: lx.Resources) -> None:
        pass

    def tokenize(self, text: str) -> list[lx.Token]:
        tokens = []
        for found in _TOKEN.finditer(text):
            at = found.start()
            if found["chinese"]:  # Left whole, a sentence would be one word, of which ELMo reads 16 characters.
                tokens += [lx.Token(word, at + start, at + end) for word, start, end in self._words.tokenize(found[0])]
            else:
                tokens.append(lx.Token(found[0], at, found.end()))
        return tokens

    @cached_property
    def _words(self) -> lx.Tokenizer:
        return lx.tokenizer("words")
