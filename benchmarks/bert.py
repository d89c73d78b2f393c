"""BERT beside sentence-transformers and OpenVINO, and pre-training on a novel."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, print_table, run_process, scratch

CHINESE, MINILM = "google-bert/bert-base-chinese", "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32  # sentence-transformers' default.


def _cases() -> Iterator[tuple[str, str, list[str]]]:
    def column(name: str, column: str | int) -> list[str]:
        return list(dict.fromkeys(lx.read_rows(DATA / "eval" / name, column=column)))

    reviews = [text for text in column("classification/ChnSentiCorp_htl_all.csv", "review") if len(text) > 150]
    sentences = column("classification/sst2_train.tsv", 0)
    yield CHINESE, "short sentences", column("sts/stsb-zh-dev.csv", 0)[::3]
    yield CHINESE, "long reviews", reviews[:64]
    yield MINILM, "short sentences", column("sts/stsb-en-dev.csv", 0)
    yield MINILM, "long reviews", [" ".join(sentences[at : at + 4 + at % 7]) for at in range(0, 2560, 10)]


def run() -> None:
    rows = []
    for name, kind, texts in _cases():
        peer = SentenceTransformer(name, device="cpu")
        # The peers cut a long text short, so we do too. The cosines are to our own float32, which folds case as we do.
        ours, exact = (lx.embedder(name, truncate=True, precision=precision) for precision in ("auto", "float32"))
        contenders = {"peer": peer.encode, "OpenVINO": _openvino(peer), "ours": ours.embed, "float32": exact.embed}
        contenders["OpenVINO"](texts)
        seconds = best_seconds({tool: partial(embed, texts) for tool, embed in contenders.items()}, rounds=2)
        worst = (lx.unit(ours.embed(texts)).astype(float) * lx.unit(exact.embed(texts))).sum(axis=1).min()
        rates = {
            tool: f"{len(texts) / taken:,.{1 if len(texts) / taken < 100 else 0}f}" for tool, taken in seconds.items()
        }
        ahead = [
            seconds[tool] / seconds[mine]
            for tool, mine in [("peer", "ours"), ("OpenVINO", "ours"), ("peer", "float32")]
        ]
        rows.append(
            [
                f"{name.split('/')[1]}, {kind}",
                rates["peer"],
                rates["OpenVINO"],
                f"{rates['ours']} ({ahead[0]:.1f}x, {ahead[1]:.2f}x)",
                f"{worst:.5f}",
                f"{rates['float32']} ({ahead[2]:.2f}x)",
            ]
        )
    print_table(["texts a second", "sentence-transformers", "OpenVINO", "lexiloom", "worst cosine", "in float32"], rows)
    print_table(["one text", "sentence-transformers", "lexiloom"], _latencies())


def _latencies() -> Iterator[list[str]]:
    for name, _, texts in list(_cases())[::2]:
        tools = SentenceTransformer(name, device="cpu").encode, lx.embedder(name).embed
        times = [best_seconds(dict(enumerate(partial(tool, [text]) for tool in tools)), 1) for text in texts[:60]]
        yield [name.split("/")[1], *(f"{1000 * median(each[tool] for each in times):.1f} ms" for tool in (0, 1))]
        starts = [
            f"import sentence_transformers as s; s.SentenceTransformer({name!r}).encode(['a'])",
            f"import lexiloom as lx; lx.embedder({name!r}).embed(['a'])",
        ]
        first = [
            min(run_process([sys.executable, "-c", code], HF_HUB_OFFLINE="1")[0] for _ in range(2)) for code in starts
        ]
        yield ["the same, from a new process", *(f"{seconds:.1f} s" for seconds in first)]


def _openvino(peer: SentenceTransformer) -> Callable[[list[str]], object]:
    """The same network and batches, under OpenVINO's defaults, which use bfloat16 on this kind of CPU."""
    os.environ["CI"] = "true"  # This turns its telemetry off.
    import openvino

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = peer[0].auto_model

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            tokens = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
            return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def inputs(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        encoded = peer.tokenizer(
            texts, padding=True, truncation=True, max_length=peer.max_seq_length, return_tensors="np"
        )
        return encoded["input_ids"], encoded["attention_mask"]

    example = tuple(map(torch.tensor, inputs(["a", "a b c"])))
    compiled = openvino.compile_model(openvino.convert_model(Pooled(), example_input=example), "CPU")

    def embed(texts: list[str]) -> object:
        ordered = sorted(texts, key=len)
        return [compiled(inputs(ordered[at : at + _BATCH]))[0] for at in range(0, len(ordered), _BATCH)]

    return embed


def pretraining() -> None:
    seconds, _ = run_process([LEXILOOM, "train", "bert", DATA / "corpora/sanguo.txt", "-o", scratch("sanguo-bert")])
    measures = lx.embedder(scratch("sanguo-bert")).training.measures
    tokens, pairs = measures["masked_accuracy"], measures["next_sentence_accuracy"]
    epochs = [0, 1, 2, len(tokens) // 2, len(tokens) - 1]
    print_table(
        ["held-out accuracy after epoch", *map(str, epochs)],
        [
            [name, *(f"{scores[at]:.1%}" for at in epochs)]
            for name, scores in [("masked tokens", tokens), ("next sentence", pairs)]
        ],
    )
    print(f"Always guessing the commonest token scores {measures['commonest_token_accuracy'][0]:.1%}.")
    print(f"The whole command takes {seconds:.0f} s.")
