"""`lx.keywords`."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, get_args, overload

import numpy as np

from lexiloom.analysis.keywords.extraction import extract
from lexiloom.analysis.keywords.options import KeywordOptions, Method
from lexiloom.api.source import default_tokenizer
from lexiloom.base.arguments import check_k
from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.documents import pool_by_label
from lexiloom.io.paths import StrPath
from lexiloom.tokens.chunks import text_list
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.model import Ranking


@overload
def keywords(
    texts: Iterable[str], k: int = 10, method: Method = "phrases", *, labels: None = None, **options: Any
) -> list[Ranking]: ...
@overload
def keywords(
    texts: Iterable[str], k: int = 10, method: Method = "phrases", *, labels: Iterable[Any], **options: Any
) -> dict[Any, Ranking]: ...
def keywords(
    texts: Iterable[str],
    k: int = 10,
    method: Method = "phrases",
    *,
    labels: Iterable[Any] | None = None,
    tokenizer: StrPath | Tokenizer | None = None,
    threads: int | None = None,
    report: Callable[[Report], object] | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> list[Ranking] | dict[Any, Ranking]:
    """For each text, up to `k` pairs of a keyword and its weight, by "phrases", "tfidf", "textrank" or "keyness".

    With one of `labels` for each text, the texts of each label are pooled, and the result is a dict by label. With no
    `tokenizer`, the default one is fitted to the texts, and `report` is told. `options` are `KeywordOptions`.
    """
    check_k(k)
    check_choice("method", method, get_args(Method))
    settings = KeywordOptions.parse(options, "keywords")
    if settings.idf != "both" and method in ("textrank", "keyness"):
        raise OptionError(f"idf applies to the methods phrases and tfidf, and not to {method}.")
    listed = text_list(texts)
    pooled = None if labels is None else pool_by_label(listed, _checked_labels(labels, len(listed)))
    with watch(progress, cancel):
        pipeline = make_tokenizer(tokenizer) if tokenizer is not None else _fitted(listed, report)
        documents = listed if pooled is None else list(pooled.values())
        rankings = extract(documents, k, method, pipeline, settings, threads) if documents else []
    return rankings if pooled is None else dict(zip(pooled, rankings, strict=True))


def _fitted(texts: list[str], report: Callable[[Report], object] | None) -> Tokenizer:
    # An empty text in front keeps texts that happen to name files from being refused as a corpus.
    return default_tokenizer(["", *texts], report=report)


def _checked_labels(labels: Iterable[Any], count: int) -> list[Any]:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels takes a list with one label for each text, not {labels!r:.60}.")
    listed = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(listed) != count:
        raise InputError(f"There are {len(listed):,} labels for {count:,} texts.")
    for row, label in enumerate(listed):
        # NaN and pandas' NA are the values that do not equal themselves.
        if label is None or not isinstance(label, Hashable) or (label == label) is not True:
            raise InputError(f"Text {row} has {label!r:.60} for a label. Give it one, or leave the text out.")
    return listed
