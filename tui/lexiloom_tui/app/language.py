"""The interface in English or Simplified Chinese. Text is written in English, and looked up in the files of zh/."""

import locale
import os
import re
import tomllib
from functools import partial
from importlib.resources import files

from lexiloom_tui.display import error_message

_ERRORS = "errors.toml"

_translations: dict[str, str] = {}
_error_patterns: list[tuple[re.Pattern[str], str]] = []


def _(english: str, /, **values: object) -> str:
    """A plugin's text has no entry, and shows as it is."""
    text = _translations.get(english, english)
    return text.format(**values) if values else text


def explain(error: Exception) -> str:
    """An error's message. The SDK words it in English, and each sentence that zh/errors.toml knows is translated."""
    message = error_message(error)
    for pattern, translation in _error_patterns:
        message = pattern.sub(partial(_translated_sentence, translation), message)
    return message


def _translated_sentence(translation: str, found: re.Match[str]) -> str:
    values = found.groupdict()
    if "accepts" in values:  # Such as "a whole number, at least 1".
        values["accepts"] = re.sub(r"[a-z][a-z ]*[a-z]", lambda words: _(words[0]), values["accepts"])
    return translation.format(**values)


def _sentence_pattern(english: str) -> re.Pattern[str]:
    """A value never runs over the end of a sentence."""
    body = re.sub(r"\\{(\w+)\\}", r"(?P<\1>(?:(?![.?。？] ).)+?)", re.escape(english))
    return re.compile(rf"(?:^|(?<=[.?:。？] )){body}(?= |$)")


def set_language(language: str) -> None:
    _translations.clear()
    _error_patterns.clear()
    if language == "zh":
        _translations.update(chinese())
        errors = tomllib.loads(files(__package__).joinpath("zh", _ERRORS).read_text(encoding="utf-8"))
        _error_patterns.extend((_sentence_pattern(english), text) for english, text in errors.items())


def chinese() -> dict[str, str]:
    tables = (tomllib.loads(file.read_text(encoding="utf-8")) for file in files(__package__).joinpath("zh").iterdir())
    return {english: text for table in tables for english, text in table.items()}


def locale_language() -> str:
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
