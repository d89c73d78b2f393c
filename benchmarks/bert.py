"""BERT beside sentence-transformers and OpenVINO, and pre-training on a novel."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, print_table, run_process, scratch

CHINESE, MINILM = "google-bert/bert-base-chinese", "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32  # sentence-transformers' default.
_OPTIONS = f"""\
All run on the CPU with their default threads, after one batch to warm up. A rate is the better of two rounds.
sentence-transformers: float32, batches of {_BATCH}. OpenVINO: its default precision and hint, the same batches.
lexiloom: precision="auto" or "float32", and truncate=True, since the peers cut a long text short.
The ratios are to sentence-transformers and to OpenVINO. The cosine is to lexiloom's float32, which folds case alike.
One text is the median of 30. A new process has the checkpoint on disk, and HF_HUB_OFFLINE=1.
"""

Embed = Callable[[list[str]], object]


def _cases() -> Iterator[tuple[str, str, list[str]]]:
    def column(name: str, column: str | int) -> list[str]:
        return list(dict.fromkeys(lx.read_rows(DATA / "eval" / name, column=column)))

    reviews = [text for text in column("classification/ChnSentiCorp_htl_all.csv", "review") if len(text) > 150]
    sentences = column("classification/sst2_train.tsv", 0)
    yield CHINESE, "short sentences", column("sts/stsb-zh-dev.csv", 0)[::10]
    yield CHINESE, "long reviews", reviews[:8]
    yield MINILM, "short sentences", column("sts/stsb-en-dev.csv", 0)[::2]
    yield MINILM, "long reviews", [" ".join(sentences[at : at + 4 + at % 7]) for at in range(0, 640, 10)]


def run() -> None:
    print(_OPTIONS)
    rows, latencies, cases = [], [], list(_cases())
    for name in (CHINESE, MINILM):
        peer = SentenceTransformer(name, device="cpu")
        ours, exact = (lx.embedder(name, truncate=True, device="cpu", precision=kind) for kind in ("auto", "float32"))
        tools = {"peer": peer.encode, "OpenVINO": _openvino(peer), "ours": ours.embed, "float32": exact.embed}
        own_cases = {kind: texts for model, kind, texts in cases if model == name}
        for embed in tools.values():
            embed(own_cases["short sentences"][:_BATCH])
        model = name.split("/")[1]
        rows += [[f"{model}, {len(texts)} {kind}", *_throughput(tools, texts)] for kind, texts in own_cases.items()]
        latencies.append([model, *_latency([peer.encode, ours.embed], own_cases["short sentences"][:30])])
        latencies += _first_vector(name)
    print_table(["texts a second", "sentence-transformers", "OpenVINO", "lexiloom", "worst cosine", "in float32"], rows)
    print_table(["one text", "sentence-transformers", "lexiloom"], latencies)


def _throughput(tools: dict[str, Embed], texts: list[str]) -> list[str]:
    vectors = {}

    def embed(tool: str) -> None:
        vectors[tool] = tools[tool](texts)

    seconds = best_seconds({tool: partial(embed, tool) for tool in tools}, rounds=2)
    ours, exact = (np.asarray(vectors[tool], float) for tool in ("ours", "float32"))
    worst = ((ours * exact).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)).min()
    rates = {tool: f"{len(texts) / taken:,.{1 if len(texts) / taken < 100 else 0}f}" for tool, taken in seconds.items()}
    return [
        rates["peer"],
        rates["OpenVINO"],
        f"{rates['ours']} ({seconds['peer'] / seconds['ours']:.2f}x, {seconds['OpenVINO'] / seconds['ours']:.2f}x)",
        f"{worst:.7f}",
        f"{rates['float32']} ({seconds['peer'] / seconds['float32']:.2f}x)",
    ]


def _latency(tools: list[Embed], texts: list[str]) -> list[str]:
    """Each tool takes all the texts in turn, since torch's threads spin for a while after their work."""
    times = [[best_seconds({"": partial(embed, [text])}, 1)[""] for text in texts] for embed in tools]
    return [f"{1000 * median(each):.1f} ms" for each in times]


def _first_vector(name: str) -> list[list[str]]:
    def seconds(code: str, **environment: str) -> float:
        return run_process([sys.executable, "-c", code], HF_HUB_OFFLINE="1", **environment)[0]

    ours = f"import lexiloom as lx; lx.embedder({name!r}).embed(['a'])"
    peer = seconds(f"import sentence_transformers as s; s.SentenceTransformer({name!r}).encode(['a'])")
    warm = min(seconds(ours) for _ in range(2))
    with TemporaryDirectory() as empty:
        cold = seconds(ours, LEXILOOM_CACHE=empty, NUMBA_CACHE_DIR=empty)
    return [
        ["the same, from a new process", f"{peer:.1f} s", f"{warm:.2f} s ({peer / warm:.1f}x)"],
        ["the same, with nothing compiled or packed", "", f"{cold:.1f} s"],
    ]


def _openvino(peer: SentenceTransformer) -> Embed:
    """The same network and batches, under OpenVINO's defaults, which use bfloat16 on a CPU that has it."""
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
