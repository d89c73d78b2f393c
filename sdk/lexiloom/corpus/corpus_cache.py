"""Tokenized corpora in the cache. The key covers the files' contents and the whole pipeline, so none is ever stale."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np

from lexiloom.base.errors import LexiloomError, OptionError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.building import words_digest
from lexiloom.corpus.corpus import BLOCK_IDS, Corpus, Vocabulary
from lexiloom.io.atomic import open_output
from lexiloom.io.cache import cache_folder, keep_newest, read_checked, write_checked
from lexiloom.io.loom import SavedStage
from lexiloom.io.paths import split_archive
from lexiloom.io.scratch import ScratchArray
from lexiloom.io.streams import reading
from lexiloom.plugins.fingerprint import code_fingerprint
from lexiloom.tokens.stage import Stage, in_order
from lexiloom.tokens.storage import saved_stages
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.embedder import digest
from lexiloom.vectors.lexicon import Lexicon

_CORPORA_KEPT = 4


class KeptCorpus:
    """The place in the cache for these files under this tokenizer and these `settings`.

    If the tokenizer was fitted to the files before it cut them, the fitted one is kept with the tokens.
    """

    def __init__(self, files: Sequence[Path], tokenizer: Tokenizer, settings: object) -> None:
        self._files = [split_archive(file)[0] for file in files]
        if not files or not all(file.is_file() for file in self._files):
            raise OptionError("Only a corpus of files can be kept, since nothing else can be checked for changes.")
        self._tokenizer = tokenizer
        self._stamps = self._stamp()
        contents = []
        for name, file in zip(files, self._files, strict=True):
            with reading(str(file)), file.open("rb") as opened:
                contents.append((file.name, split_archive(name)[1], hashlib.file_digest(opened, "sha256").hexdigest()))
            advance(Progress("Checking files", len(contents), len(files), "files"))
        code = code_fingerprint(self, *(stage.worker for stage in tokenizer.stages))
        key = digest(contents, list(map(_identity, tokenizer.stages)), settings, code)
        self._table, self._ids = (cache_folder() / "corpora" / f"{key}.{kind}" for kind in ("safetensors", "ids"))

    def read(self) -> Corpus | None:
        """None if it is absent or damaged. The ids are checked on their way to a private copy."""
        if (table := read_checked(self._table)) is None:
            return None
        words = list(Lexicon(table["words"].tobytes()).words)
        tokens, report, fingerprint = msgspec.json.decode(table["facts"].tobytes(), type=tuple[int, Report, str])
        ids, hashed = ScratchArray(np.int32), words_digest(words)
        try:
            with self._ids.open("rb") as file:
                while block := file.read(4 * BLOCK_IDS):
                    hashed.update(block)
                    ids.write(len(ids), np.frombuffer(block, np.int32, len(block) // 4))
                    advance(Progress("Reading the kept corpus", len(ids), None, "tokens"))
            self._table.touch()
            self._ids.touch()
        except OSError:
            return None
        advance(Progress("Reading the kept corpus", len(ids), len(ids), "tokens"))
        report = msgspec.structs.replace(report, notes=(*report.notes, "Reused the kept tokens."))
        vocabulary = Vocabulary(words, table["counts"].copy(), tokens, table["earlier_rows"].copy(), report)
        tokenizer = self._tokenizer
        if "fitted" in table:
            saved = msgspec.msgpack.decode(table["fitted"].tobytes(), type=list[SavedStage])
            tokenizer = Tokenizer(in_order([Stage(*stage) for stage in saved], tokenizer.stages[0].plugins))
        return Corpus(vocabulary, ids, fingerprint, tokenizer) if hashed.hexdigest() == fingerprint else None

    def write(self, corpus: Corpus) -> Corpus:
        """Returns the corpus."""
        if self._stamp() != self._stamps:  # A file changed while it was being read.
            return corpus
        packed = {
            "words": Lexicon.of_distinct(corpus.words).packed,
            "facts": msgspec.json.encode((corpus.tokens, corpus.report, corpus.fingerprint)),
        }
        if corpus.tokenizer is not None and corpus.tokenizer.spec != self._tokenizer.spec:
            packed["fitted"] = msgspec.msgpack.encode(saved_stages(corpus.tokenizer.stages))
        arrays = {name: np.frombuffer(data, np.uint8) for name, data in packed.items()}
        write_checked(self._table, {**arrays, "counts": corpus.counts, "earlier_rows": corpus.earlier_rows})
        try:
            with open_output(self._ids) as file:
                for start in range(0, len(corpus), BLOCK_IDS):
                    file.write(corpus.read(start, start + BLOCK_IDS).data)
        except LexiloomError as error:  # The run itself can still succeed.
            advance(Progress("Keeping the corpus", 1, 1, notice=f"The tokens were not kept. {error}"))
        keep_newest(self._ids.parent, 2 * _CORPORA_KEPT)
        return corpus

    def _stamp(self) -> list[tuple[int, int]]:
        with reading("the corpus"):
            return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._files)]


def _identity(stage: Stage) -> object:
    if not stage.package:
        raise OptionError(f"{stage.name} is not from an installed package, so a change to it could go unnoticed.")
    return stage.name, stage.options, stage.resources, version(stage.package)
