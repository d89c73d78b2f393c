"""The interface in English or Simplified Chinese. Text is written in English, and looked up in the files of zh/."""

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
        _translations.update(chinese())


def chinese() -> dict[str, str]:
    tables = (tomllib.loads(file.read_text(encoding="utf-8")) for file in files(__package__).joinpath("zh").iterdir())
    return {english: text for table in tables for english, text in table.items()}


def locale_language() -> str:
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
