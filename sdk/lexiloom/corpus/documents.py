"""Dividing files into the texts that are compared: rows, whole files, chapters, or the rows that share a label."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import regex

from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import PlacedText, RowReader, list_files
from lexiloom.io.paths import ARCHIVE_SUFFIXES, StrPath, content_suffix, split_archive
from lexiloom.io.tables.columns import RowBatch, cell_text, python_values
from lexiloom.io.tables.table import position_in

_WHOLE_NUMBER = regex.compile(r"(-?\d+)(?:\.0+)?")
_TITLE_CHARACTERS = 60
_PATTERN_SECONDS = 20  # A pattern that backtracks without end must not hang the program.
_ROWS_BETWEEN_EVENTS = 1 << 16


class Document(NamedTuple):
    name: str
    """A row's number, a file's name, a chapter's first line or a label. Among several files, a file's name leads."""
    text: str
    unit: Literal["row", "file", "chapter", "label"]


def read_documents(
    path: StrPath,
    *,
    per: Literal["row", "file"] | None = None,
    split_at: str | None = None,
    label: str | int | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    report: Callable[[Report], object] | None = None,
    **options: Any,
) -> list[Document]:
    """The texts of a file or a folder, each with a name. `options` are the other `ReadOptions`.

    `per` says whether a row or a file is one text, in place of the `default_unit`. With `split_at`,
    each match of that regular expression starts a chapter. With `label`, a table's rows are pooled by their
    value in that column.
    """
    reader = RowReader(ReadOptions.parse({"column": column, "encoding": encoding, **options}, "read_documents"))
    ways = {"per": per, "split_at": split_at, "label": label}
    if len(given := [name for name, value in ways.items() if value is not None]) > 1:
        raise OptionError(f"{given[0]} and {given[1]} each say what one text is. Give only one of them.")
    if per is not None:
        check_choice("per", per, ["row", "file"])
    pattern = None if split_at is None else _compiled(split_at)
    files, notes = list_files(path), list[str]()
    if label is not None:
        if column is None:
            raise OptionError("`label` names a column of a table. Also say which `column` (--column) holds the text.")
        documents = _labelled((batch for file in files for batch in reader.batches(file)), label, path, notes)
    else:
        by_file = _by_file((row for file in files for row in reader.placed_rows(file)), path)
        if pattern is not None:
            documents = _chapters(by_file, pattern, path)
        elif (per or default_unit(path, column)) == "file":
            documents = [Document(name, _joined(rows), "file") for name, rows in by_file]
        else:
            documents = [
                Document(f"{name}:{row.line}" if len(by_file) > 1 else str(row.line), row.text, "row")
                for name, rows in by_file
                for row in rows
            ]
    if report is not None:
        read = reader.report()
        report(msgspec.structs.replace(read, skipped_rows=0, notes=(*read.notes, *notes)))
    return documents


def default_unit(path: StrPath, column: str | int | None = None) -> Literal["row", "file"]:
    """In a folder or an archive of plain text, each file is one text. Otherwise each row or line is."""
    archive, member = split_archive(path)
    is_archive = content_suffix(archive) in ARCHIVE_SUFFIXES and not Path(member or "").suffix
    return "file" if column is None and (is_archive or archive.is_dir()) else "row"


def pool_by_label(texts: Iterable[str], labels: Iterable[Any]) -> dict[Any, str]:
    """The texts of each label as the lines of one, in the order in which the labels first appear."""
    pooled: dict[Any, list[str]] = {}
    for text, label in zip(texts, labels, strict=True):
        pooled.setdefault(label, []).append(text)
    return {label: "\n".join(lines) for label, lines in pooled.items()}


def _labelled(batches: Iterable[RowBatch], label: str | int, path: StrPath, notes: list[str]) -> list[Document]:
    texts: list[str] = []
    labels: list[str] = []
    refusal, has_column = None, False
    for batch in batches:
        texts += batch.texts
        try:
            cells = python_values([*batch.columns.values()][position_in([*batch.columns], label, os.fspath(path))])
            has_column = True
        except InputError as error:  # Some JSON rows, or some files, may lack it.
            refusal, cells = refusal or error, [None] * len(batch.texts)
        labels += map(_label_text, cells)
        advance(Progress("Reading", len(texts), None, "rows"))
    advance(Progress("Reading", len(texts), len(texts), "rows"))
    if refusal and not has_column:
        raise refusal
    if unlabelled := labels.count(""):
        notes.append(f"Left out the rows that have no label: {unlabelled:,}.")
    pooled = pool_by_label(texts, labels)
    return [Document(name, text, "label") for name, text in pooled.items() if name and text.strip()]


def _label_text(cell: object) -> str:
    """5, 5.0 and ５ are one label."""
    if cell is None or cell != cell:
        return ""
    text = cell_text(cell).strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return unicodedata.normalize("NFKC", whole[1]) if whole else text


def _by_file(rows: Iterable[PlacedText], path: StrPath) -> list[tuple[str, list[PlacedText]]]:
    """Each file's rows, under its name inside the folder or the archive."""
    root = os.path.normpath(os.path.expanduser(path))

    def short_name(file: str) -> str:
        return file[len(root) :].lstrip("/\\") if file.startswith(root) and file != root else os.path.basename(file)

    return [(short_name(file), list(own)) for file, own in groupby(_watched(rows), lambda row: row.file)]


def _watched(rows: Iterable[PlacedText]) -> Iterator[PlacedText]:
    done = 0
    for done, row in enumerate(rows, 1):
        if done % _ROWS_BETWEEN_EVENTS == 0:
            advance(Progress("Reading", done, None, "rows"))
        yield row
    advance(Progress("Reading", done, done, "rows"))


def _joined(rows: Iterable[PlacedText]) -> str:
    return "\n".join(row.text for row in rows)


def _compiled(split_at: str) -> "regex.Pattern[str]":
    try:
        pattern = regex.compile(split_at, regex.MULTILINE)
    except (regex.error, TypeError) as error:
        raise OptionError(f"split_at is not a regular expression: {error}, in {split_at!r}.") from None
    if any(not match[0] and match.start() == 1 for match in pattern.finditer("\ue000\ue000")):
        raise OptionError(f"split_at={split_at!r} matches between any two characters. Make it match a heading.")
    return pattern


def _chapters(
    by_file: Sequence[tuple[str, list[PlacedText]]], pattern: "regex.Pattern[str]", path: StrPath
) -> list[Document]:
    """Whatever comes before a file's first heading is a chapter too."""
    chapters, has_matched = [], False
    for name, rows in by_file:
        text = _joined(rows)
        try:
            starts = [match.start() for match in pattern.finditer(text, timeout=_PATTERN_SECONDS)]
        except TimeoutError:
            raise OptionError(f"split_at={pattern.pattern!r} takes too long on {name}. Make it simpler.") from None
        has_matched = has_matched or bool(starts)
        for start, end in pairwise([0, *starts, len(text)]):
            if chapter := text[start:end].strip():
                title = " ".join(chapter[:_TITLE_CHARACTERS].partition("\n")[0].split())
                chapters.append(Document(f"{name}: {title}" if len(by_file) > 1 else title, chapter, "chapter"))
    if not has_matched:
        raise OptionError(
            f"split_at={pattern.pattern!r} matches nothing in {os.fspath(path)}. It is a regular expression for the"
            r" start of a heading, such as '^第.{1,8}[章回]' or '^Chapter \w+'."
        )
    return chapters
