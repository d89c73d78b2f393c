"""`sentencepiece`: Google's unigram and BPE models."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import sentencepiece

import lexiloom as lx
from lexiloom_plugins.subwords import checkpoints, files
from lexiloom_plugins.subwords.options import TRAINED, SentencePieceTraining, Subwords
from lexiloom_plugins.subwords.splitting import Splitter
from lexiloom_plugins.subwords.stage import Kernel, SubwordStage, check_unicode

# The trainer skips a line that is too long, or that holds its reserved character U+2585, so it is given neither.
_TRAINABLE = re.compile("[^\u2585]{1,1000}(?![^ \u2585])|[^\u2585]{1,1000}")


class SentencePiece(SubwordStage):
    _characters_to_pay_back = 64  # This library is several times as fast as the other.

    def __init__(self, content: bytes, options: Subwords) -> None:
        try:
            self._library = library = sentencepiece.SentencePieceProcessor(model_proto=content)
            if options.new_tokens:
                self._library = library = sentencepiece.SentencePieceProcessor(model_proto=_extended(content, options))
            self._pieces = pieces = library.id_to_piece(list(range(len(library))))
        except (RuntimeError, ValueError) as error:
            raise lx.InputError(f"{options.vocab} is not a valid SentencePiece model: {error}") from None
        vocab = {piece: number for number, piece in enumerate(pieces)}
        markers = lx.Markers(
            padding=library.pad_id() if library.pad_id() >= 0 else vocab.get("[PAD]"),
            unknown=pieces[library.unk_id()],
            readable=options.special,  # The library reads none of its own special tokens in a text.
        )
        super().__init__(options, vocab, markers, Splitter("never"))

    def encode(self, text: str) -> lx.Encoded:
        if self.markers.readable:
            return lx.encode_around(self.markers.readable, self.vocab, text, partial(_LazyOffsets, self))
        return _LazyOffsets(self, text)

    def export(self) -> bytes:
        return bytes(self._library.serialized_model_proto())

    def _make_kernel(self) -> Kernel | None:
        from lexiloom_plugins.subwords.model_tables import from_model_file

        return from_model_file(self.export(), self._pieces)

    def _library_ids(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Longs]:
        """The library gets whole texts, which seldom repeat, so a memo would only cost time."""
        check_unicode(texts.text)
        return self._encode_ids(list(texts.texts))

    def _encode_ids(self, texts: list[str]) -> tuple[lx.Ints, lx.Longs]:
        rows = self._library.encode(texts, return_type="numpy")
        return np.concatenate([np.zeros(0, np.int32), *rows]), lx.row_offsets(map(len, rows))

    def _encode_fully(self, texts: list[str]) -> Sequence[lx.Encoded]:
        encoded = self._library.encode(texts, return_type="offset_mapping")
        return [lx.Pieces(each["ids"], each["offsets"]) for each in encoded]

    def _decode(self, ids: list[int]) -> str:
        """The library leaves special tokens out, so they are put back between the runs that it decodes."""
        parts: list[str] = []
        start = 0
        for at in [at for at, number in enumerate(ids) if self._library.is_control(number)]:
            parts += self._library.decode(ids[start:at]) if at > start else "", self.token_of[ids[at]]
            start = at + 1
        return "".join([*parts, self._library.decode(ids[start:]) if start < len(ids) else ""])


class _LazyOffsets:
    """Offsets cost the library twice as much as ids alone, and most callers never read them."""

    def __init__(self, stage: SentencePiece, text: str) -> None:
        check_unicode(text)
        self.ids: list[int] = stage._library.encode(text)
        self._stage = stage
        self._text = text

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return self._stage._encode_fully([self._text])[0].offsets


def create(options: Subwords, resources: lx.Resources) -> SubwordStage:
    content = resources.data(options.vocab, lambda: _read(options))
    if content.lstrip().startswith(b"{"):  # The same model as a tokenizer.json, as XLM-RoBERTa has it.
        from lexiloom_plugins.subwords.library import LibraryStage, parse

        return LibraryStage(parse(content.decode(errors="replace"), options.vocab), options)
    return SentencePiece(content, options)


def train(source: lx.Source, options: SentencePieceTraining) -> lx.Tokenizer:
    sentences = list(_sentences(source))
    if not any(map(str.strip, sentences)):
        raise lx.TrainingError("The corpus has no text.")
    model = io.BytesIO()
    settings = {
        "model_type": options.model,
        "vocab_size": options.vocab_size,
        "hard_vocab_limit": False,
        "byte_fallback": True,  # A character outside the vocabulary is spelt in bytes, and not lost.
        "normalization_rule_name": "nmt_nfkc" if options.normalize else "identity",
        "remove_extra_whitespaces": options.normalize,
        "add_dummy_prefix": source.tokenizer is None,  # Another tokenizer's words did not all follow a space.
        "pad_id": 3,
        "minloglevel": 2,
    }
    try:
        lx.run_watched(
            "Learning pieces",
            lambda: sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(sentences), model_writer=model, **settings
            ),
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise lx.OptionError(
                f"vocab_size={options.vocab_size} is too small: the symbols alone need {int(needed[1]):,}."
            ) from None
        raise lx.TrainingError(f"SentencePiece could not train on this corpus: {error}") from None
    return source.followed_by("sentencepiece", {"vocab": TRAINED}, {TRAINED: model.getvalue()})


def _read(options: Subwords) -> bytes:
    """A checkpoint renumbers the pieces of its .model and adds special tokens, as its tokenizer.json records."""
    path = files.locate("sentencepiece", options.vocab, options.revision)
    in_checkpoint = not Path(options.vocab).expanduser().is_file()
    if in_checkpoint and (whole := checkpoints.beside(path, options, "tokenizer.json")):
        if files.kind_of(whole) not in ("sentencepiece", "bpe"):  # Llama's and Gemma's models are BPE.
            files.expect("sentencepiece", whole)
        return lx.read_text(whole).encode()
    files.expect("sentencepiece", path)
    if in_checkpoint and any(
        checkpoints.beside(path, options, name) for name in ("config.json", "tokenizer_config.json")
    ):
        return checkpoints.converted(path, options).encode()
    return path.read_bytes()


def _sentences(source: lx.Source) -> Iterator[str]:
    texts: Iterator[str] = source.texts()
    if source.tokenizer:
        texts = chain.from_iterable(source.tokenizer.map_batches(lambda tokens: tokens.words(), texts))
    for text in texts:
        check_unicode(text)
        yield from _TRAINABLE.findall(text)


def _extended(content: bytes, options: Subwords) -> bytes:
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto.FromString(content)
    known = {piece.piece for piece in model.pieces}
    for token in options.new_tokens:
        special = token in options.special
        piece = token if special else token.replace(" ", "▁")
        if piece not in known:
            known.add(piece)
            model.pieces.add(piece=piece, score=0, type="CONTROL" if special else "USER_DEFINED")
    return bytes(model.SerializeToString())
