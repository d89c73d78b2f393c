"""Text in quotes within a spec. It has Python's escapes, except that a Windows path stays as it was typed."""

import json
import re

_LITERAL = re.compile(
    r"""(?P<option>\b\w+)\s*=|\#.*|(?:\b(?P<raw>[rR]))?(?P<quote>"{3}|'{3}|["'])""",
)
_PATH_OPTION = re.compile(r"(?:.*_)?(?:paths?|files?|folder|dir|dict|dictionary|vocab|model|checkpoint)|")
_TEXT_OPTION = re.compile(r"(?:.*_)?(?:words|tokens|special|added|separator|prompt|pattern)")
_LIKE_A_PATH = re.compile(r"(?:[A-Za-z]:|\.{1,2}|~|\\\\[\w.$?-]+)\\.*|.*\w\.[A-Za-z]\w{1,11}")
# What `json.dumps` and `repr` write in a path. Any other backslash shows that the path was typed.
_PRINTED_ESCAPE = re.compile(r"""\\(?:[\\"']|u[0-9a-fA-F]{4})""")
_TYPED_DRIVE = re.compile(r"[A-Za-z]:\\(?!\\|u005c)")
_AFTER_A_VALUE = re.compile(r"""\s*(?:$|[)\]]\s*(?:$|[|,)])|\|\s*\w|,\s*(?:\w+\s*=|r?["')\]]))""")
_SPECIAL_IN_SHELLS = re.compile(r"""["'$`%!\\“”„‘’‚‛\x00-\x1f\x7f]""")


def escape_paths(spec: str) -> str:
    """The spec with each typed Windows path as a Python literal, so that `"D:\\bert"` holds no backspace."""
    parts: list[str] = []
    option = ""
    at = copied = 0
    while found := _LITERAL.search(spec, at):
        at, option, quote = found.end(), found["option"] or option, found["quote"]
        if quote is None:
            continue
        end = spec.find(quote, at)
        if end < 0:
            break
        body = spec[at:end]
        if _is_typed_path(body, option, bool(found["raw"])) and (
            body[-1] != "\\" or _AFTER_A_VALUE.match(spec, end + len(quote))
        ):
            parts += spec[copied : found.start()], repr(body)
            at = copied = end + len(quote)
        elif escaped := re.compile(rf"(?:[^\\]|\\.)*?{quote}", re.DOTALL).match(spec, at):
            at = escaped.end()
        else:
            break
    return "".join([*parts, spec[copied:]])


def quoted(text: str, option: str, shell: bool) -> str:
    """Text as the value of an option. For a `shell`, it can stand within double quotes in sh, cmd and PowerShell."""
    if not shell:
        printed = json.dumps(text, ensure_ascii=False)
        if "\\" not in printed or escape_paths(f"{option}={printed}") == f"{option}={printed}":
            return printed
    elif _is_typed_path(text, option, raw=False) and not _SPECIAL_IN_SHELLS.search(re.sub(r"\\(?=\w)", "", text)):
        return f"'{text}'"
    escaped = _SPECIAL_IN_SHELLS.sub(lambda special: f"\\u{ord(special[0]):04x}", text)
    # A first letter in code keeps `C:` and an escape after it from reading as a drive.
    return f"'\\u{ord(escaped[0]):04x}{escaped[1:]}'" if _TYPED_DRIVE.match(escaped) else f"'{escaped}'"


def _is_typed_path(body: str, option: str, raw: bool) -> bool:
    if "\\" not in body or _TEXT_OPTION.fullmatch(option):
        return False
    if not (_PATH_OPTION.fullmatch(option) or _LIKE_A_PATH.fullmatch(body)):
        return False
    return raw or bool(_TYPED_DRIVE.match(body)) or "\\" in _PRINTED_ESCAPE.sub("", body)
