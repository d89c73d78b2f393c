"""Times the peers that cannot be installed beside tokenizers 0.23, in an environment of their own.

`python subword_peers.py TOKENIZER_JSON TEXT_FILE PEER...` prints each peer's seconds and a checksum of its ids.
Each round starts from a new tokenizer, so nothing is remembered from the round before.
"""

import json
import sys
import time
import zlib
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 3
_LONG_ROUND = 2.0  # Seconds. Noise matters little in so long a round, so it is the last.

Peer = tuple[Callable[[], Any], Callable[[Any, list[str]], Any], Callable[[Any], Any]]
"""How to load it, its fastest bulk call, and (not timed) how to flatten that call's result."""


def checksum(ids: Any) -> int:
    return zlib.crc32(np.ascontiguousarray(ids, np.int32))


def flat(rows: Any) -> Any:
    return np.fromiter(chain.from_iterable(rows), np.int32)


def measure(peer: Peer, lines: list[str]) -> tuple[float, int]:
    load, encode, flatten = peer
    best = float("inf")
    for _ in range(ROUNDS):
        tokenizer, result = load(), None
        started = time.perf_counter()
        result = encode(tokenizer, lines)
        best = min(best, time.perf_counter() - started)
        if best > _LONG_ROUND:
            break
    return best, checksum(flatten(result))


def _peers(path: str) -> dict[str, Peer]:
    import awkward
    import gigatoken
    import tokenizers
    import tokie

    content = Path(path).read_text(encoding="utf-8")
    peers: dict[str, Peer] = {
        "tokenizers 1.0": (
            lambda: tokenizers.Tokenizer.from_file(path).compile(),
            lambda tokenizer, lines: tokenizer.encode_batch(lines, add_special_tokens=False),
            lambda encodings: flat(encoding.ids for encoding in encodings),
        ),
        "tokie": (
            lambda: tokie.Tokenizer.from_json(path),
            lambda tokenizer, lines: tokenizer.batch(lines),
            lambda result: result[0],
        ),
    }
    if "merges" in (model := json.loads(content)["model"]):
        peers["tiktoken"] = (
            lambda: _tiktoken(model),
            lambda tokenizer, lines: [*map(tokenizer.encode_ordinary, lines)],
            flat,
        )
        peers["gigatoken"] = (
            lambda: gigatoken.Tokenizer.from_json(content),
            lambda tokenizer, lines: tokenizer.encode_batch(lines),
            lambda rows: np.asarray(awkward.flatten(rows)),
        )
    return peers


def _tiktoken(model: dict[str, Any]) -> Any:
    """GPT-2's vocabulary for tiktoken, which wants bytes where tokenizer.json has a printable stand-in for each."""
    import tiktoken
    from tiktoken_ext.openai_public import r50k_pat_str

    in_order = sorted(range(256), key=lambda byte: not chr(byte).isprintable() or byte == 32)
    byte_of = {token: in_order[number] for token, number in model["vocab"].items() if number < 256}
    ranks = {bytes(map(byte_of.get, token)): number for token, number in model["vocab"].items()}
    return tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})


if __name__ == "__main__":
    texts = Path(sys.argv[2]).read_text(encoding="utf-8").split("\n")
    peers = _peers(sys.argv[1])
    print(json.dumps({name: measure(peers[name], texts) for name in sys.argv[3:] if name in peers}))
