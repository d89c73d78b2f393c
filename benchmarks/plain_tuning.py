"""A plain loop over transformers, as its examples have it: random batches, each padded to its longest row."""

import math
from itertools import chain
from typing import Any

import numpy as np
import torch
import transformers

import lexiloom as lx
from lexiloom_plugins.bert.tuning.heads import HEADS
from lexiloom_plugins.bert.tuning.tagging import tags_for

_INPUTS = ("input_ids", "token_type_ids", "attention_mask")
_WINDOWS = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
_PREDICTED_TOGETHER, _MAX_ANSWER = 32, 30


class PlainPredictor(lx.Predictor):
    """It is a `Predictor` only so that the same code scores both sides."""

    takes_pairs = None

    def __init__(self, checkpoint: str, task: lx.PredictionTask, device: str, labels: list[str] | None = None) -> None:
        """`labels` are those of a new head."""
        self.task = task
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(checkpoint)
        settings = {"id2label": dict(enumerate(labels))} if labels else {}
        auto_class = getattr(transformers, HEADS[task].auto_class)
        self.model = auto_class.from_pretrained(checkpoint, dtype=torch.float32, **settings).to(device)
        self._names = self.model.config.id2label

    def encode(self, texts: list[str], pairs: list[Any] | None) -> Any:
        if self.task == "choice" and pairs:
            texts, pairs = [text for text, own in zip(texts, pairs, strict=True) for _ in own], list(chain(*pairs))
        if self.task == "answering":
            return self._tokenizer(pairs, texts, **_WINDOWS)
        return self._tokenizer(texts, pairs, truncation=True)

    def run(self, encoded: Any, rows: list[int], endings: int = 1, **targets: Any) -> Any:
        rows = [row * endings + ending for row in rows for ending in range(endings)]
        names = [name for name in _INPUTS if name in encoded]
        inputs = self._tokenizer.pad(
            {name: [encoded[name][row] for row in rows] for name in names}, return_tensors="pt"
        )
        if self.task == "choice":
            inputs = {name: tensor.view(-1, endings, tensor.shape[1]) for name, tensor in inputs.items()}
        return self.model(**{name: tensor.to(self.model.device) for name, tensor in {**inputs, **targets}.items()})

    def predict_batch(self, texts: list[str], pairs: list[Any] | None) -> list[Any]:
        encoded, endings = self.encode(texts, pairs), len(pairs[0]) if pairs and self.task == "choice" else 1
        rows, logits = list(range(len(encoded["input_ids"]) // endings)), []
        for at in range(0, len(rows), _PREDICTED_TOGETHER):
            with torch.inference_mode():
                output = self.run(encoded, rows[at : at + _PREDICTED_TOGETHER], endings)
            logits += list((torch.stack(output[:2], 1) if self.task == "answering" else output.logits).cpu())
        match self.task:
            case "regression":
                return [each.item() for each in logits]
            case "classification":
                return [self._names[each.argmax().item()] for each in logits]
            case "choice":
                return [each.argmax().item() for each in logits]
            case "tagging":
                return list(map(self._entities, texts, encoded.encodings, logits, strict=False))
        spans: list[list[tuple[float, int, int]]] = [[] for _ in texts]
        for row, window, both in zip(encoded["overflow_to_sample_mapping"], encoded.encodings, logits, strict=True):
            own = [at for at, text in enumerate(window.sequence_ids) if text == 1]
            totals = both[0, own, None] + both[1, own]
            totals[torch.ones_like(totals).triu().tril(_MAX_ANSWER - 1) == 0] = -math.inf
            first, last = divmod(int(totals.argmax()), len(own))
            spans[row].append((totals.max().item(), window.offsets[own[first]][0], window.offsets[own[last]][1]))
        return [lx.Answer(text[a:b], a, b) for text, (_, a, b) in zip(texts, map(max, spans), strict=True)]

    def _entities(self, text: str, encoding: Any, logits: Any) -> list[lx.Entity]:
        words = _words(encoding)
        tags = [self._names[at] for at in logits[[piece for piece, _, _ in words]].argmax(-1).tolist()]
        spans = ((label, words[a][1], words[b - 1][2]) for label, a, b in lx.entity_spans(tags, [0] * len(tags)))
        return [lx.Entity(text[start:end], label, start, end) for label, start, end in spans]


def tune(
    checkpoint: str, examples: lx.Examples, device: str, epochs: int, lr: float, batch_size: int, seed: int
) -> PlainPredictor:
    """With lexiloom's settings, and its order of rows and first head, so that only dropout differs."""
    examples = examples.take(np.random.default_rng(seed).permutation(len(examples)).tolist())
    names = {"tagging": tags_for(examples.labels), "regression": ["score"]}.get(examples.task, examples.labels)
    torch.manual_seed(seed)
    peer = PlainPredictor(checkpoint, examples.task, device, names)
    encoded = peer.encode(examples.texts, examples.pairs)
    targets = _targets(examples, encoded, names)
    endings = len(examples.pairs[0]) if examples.pairs and examples.task == "choice" else 1
    groups: dict[tuple[float, float], list[Any]] = {}
    for name, parameter in peer.model.train().named_parameters():
        rate = lr if name.startswith(peer.model.base_model_prefix) else 10 * lr
        groups.setdefault((rate, 0.01 if parameter.ndim > 1 else 0.0), []).append(parameter)
    optimizer = torch.optim.AdamW(
        [{"params": some, "lr": rate, "weight_decay": decay} for (rate, decay), some in groups.items()], fused=True
    )
    random, steps = np.random.default_rng(seed), math.ceil(len(targets) / batch_size)

    def schedule(step: int) -> float:
        share = (step + 0.5) / (epochs * steps)
        return min(share / 0.1, (1 - share) / 0.9)

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, schedule)
    for _ in range(epochs):
        for rows in np.array_split(random.permutation(len(targets)), steps):
            own = [targets[row] for row in rows]
            labels = torch.nn.utils.rnn.pad_sequence(own, True, -100) if own[0].ndim else torch.stack(own)
            given = {"labels": labels}
            if examples.task == "answering":
                given = {"start_positions": labels[:, 0], "end_positions": labels[:, 1]}
            peer.run(encoded, rows.tolist(), endings, **given).loss.backward()
            torch.nn.utils.clip_grad_norm_(peer.model.parameters(), 1.0)
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
    peer.model.eval()
    if device != "cpu":
        torch.accelerator.synchronize()  # The steps that are still queued count as tuning.
    return peer


def _words(encoding: Any) -> list[tuple[int, int, int]]:
    """Each word's first piece, start and end."""
    words = dict.fromkeys(word for word in encoding.word_ids if word is not None)
    return [(encoding.word_to_tokens(word)[0], *encoding.word_to_chars(word)) for word in words]


def _targets(examples: lx.Examples, encoded: Any, names: list[str]) -> list[Any]:
    targets: list[Any] = []
    match examples.task:
        case "classification":
            targets = list(map(names.index, examples.targets))
        case "regression":
            targets = ((np.array(examples.targets) - np.mean(examples.targets)) / np.std(examples.targets)).tolist()
        case "choice":
            targets = examples.targets
        case "tagging":
            for encoding, entities in zip(encoded.encodings, examples.targets, strict=True):
                targets.append([-100] * len(encoding))
                for piece, start, _ in _words(encoding):
                    around = [entity for entity in entities if entity.start <= start < entity.end]
                    tag = f"{'B' if around[0].start == start else 'I'}-{around[0].label}" if around else "O"
                    targets[-1][piece] = names.index(tag)
        case "answering":
            for window, row in zip(encoded.encodings, encoded["overflow_to_sample_mapping"], strict=True):
                answer = examples.targets[row][0]
                places = [window.char_to_token(at, 1) for at in (answer.start, answer.end - 1)]
                targets.append([0, 0] if None in places else places)
    return list(map(torch.tensor, targets))
