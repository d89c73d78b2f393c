"""`clean`: taking the web's markup out of text.

Every attempt at a match is short, or stops where the next attempt of its kind could begin, so time stays linear.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

import regex

import lexiloom as lx
from lexiloom_plugins.filters import CleanOptions

# Only HTML's own names count, so `List<int>` and `<unk>` stay. An inline tag may stand inside a word.
_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|strong|tt|u|var|wbr"
)
_BLOCK = (
    "address|area|article|aside|audio|base|blockquote|body|br|button|canvas|caption|center|col|colgroup|dd|details|dialog"
    "|div|dl|dt|embed|fieldset|figcaption|figure|footer|form|frame|frameset|h[1-6]|head|header|hr|html|iframe|img|input"
    "|label|legend|li|link|main|map|marquee|menu|meta|nav|noscript|object|ol|optgroup|option|p|param|path|picture|pre|rp"
    "|rt|ruby|script|section|select|source|style|sub|summary|sup|svg|table|tbody|td|textarea|tfoot|th|thead|time|title|tr"
    "|track|ul|video|[ovw]:[a-z]{1,30}"
)
# The first attribute must look like one, so `a<b and c>d` stays.
_ATTRIBUTES = (
    r"\s++(?=[\w:-]++\s*+=|(?:async|checked|controls|defer|disabled|hidden|itemscope|noshade|nowrap|open|selected)\b)"
    r"""(?:[^<>=]++|=\s*+(?:"[^<"]*+"|'[^<']*+')?)*+"""
)
_UNSEEN = [
    *(rf"<(?i:{name}\b[^<>]*+>(?:[^<]++|<(?!/?{name}\b))*+</{name}\s*+>)" for name in ("script", "style")),
    r"<!--(?:[^<-]++|(?!<!--|-->)[<-])*+-->",
    r"<(?i:!doctype|\?xml)[^<>]*+>",
]
_ENTITY = r"&(?:amp;){0,2}(?P<entity>#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)"

# A URL ends at Chinese text, which follows it with no space, and leaves the sentence its punctuation.
_URL = (
    r"(?:[hH][tT][tT][pP][sS]?://|[fF][tT][pP]://|(?<![A-Za-z0-9@.])[wW]{3}\.)"
    r"(?:[A-Za-z0-9._~:/?#@!$&*+,;=%-]|\([A-Za-z0-9_%.,-]*+\))+(?<![.:?!,;])"
)
_MENTION = r"[@＠](?<![A-Za-z0-9._%+-].)\w[\w-]{0,29}+(?!\w)"  # Not the end of an e-mail address.
_EMOTICON = r"\[(?:(?=[A-Za-z]{0,5}\p{Han})[\p{Han}A-Za-z0-9]{1,6}|(?i:doge|good|haha|ok|no|emm|666))\](?!\((?:http|/))"

_MAY_HOLD_MARKUP = re.compile(r"[<&\[@＠]|://|[wW]\.")  # Most texts hold none, and this search is far quicker.


def _tag(names: str) -> str:
    return rf"</?(?i:{names})(?:\s*+/?|{_ATTRIBUTES})>"


class Clean:
    def __init__(self, options: CleanOptions, resources: lx.Resources) -> None:
        kinds = {_URL: options.urls, _MENTION: options.mentions, _EMOTICON: options.emoticons}
        parting = [pattern for pattern, is_on in kinds.items() if is_on]
        if options.html:
            parting += [*_UNSEEN, _tag(_BLOCK)]
        alternatives = [f"(?P<parting>(?:{'|'.join(parting)})++)"]
        if options.html:
            alternatives += [_tag(_INLINE), _ENTITY]
        self._pattern = regex.compile("|".join(alternatives))

    def rewrite(self, text: str) -> str:
        if _MAY_HOLD_MARKUP.search(text):
            return self._pattern.sub(_replacement, text)
        return text

    def edits(self, text: str) -> Iterator[tuple[int, int, str]]:
        for found in self._pattern.finditer(text):
            if (replacement := _replacement(found)) != found[0]:
                yield found.start(), found.end(), replacement


def _replacement(found: "regex.Match[str]") -> str:
    if found.lastgroup == "entity":
        entity = found["entity"]
        return html.unescape(f"&{entity}") if entity[0] == "#" or entity in html5 else found[0]
    if found.lastgroup == "parting":  # A space keeps the words on either side apart.
        text, (start, end) = found.string, found.span()
        if start > 0 and end < len(text) and not text[start - 1].isspace() and not text[end].isspace():
            return " "
    return ""
