"""The interface in English or Simplified Chinese. Text is written in English, and looked up in zh.toml."""

import locale
import os
import tomllib
from importlib.resources import files

_translations: dict[str, str] = {}


def _(english: str, /, **values: object) -> str:
    """A plugin's text has no entry, and shows as it is."""
    text = _translations.get(english, english)
    return text.format(**values) if values else text


def set_language(language: str) -> None:
    _translations.clear()
    if language == "zh":
        _translations.update(tomllib.loads(files(__package__).joinpath("zh.toml").read_text(encoding="utf-8")))


def locale_language() -> str:
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
