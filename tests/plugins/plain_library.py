"""The tokenizers library as an oracle for text, in which no token is special."""

import json

import tokenizers

import lexiloom as lx


def plain_library(tokenizer):
    """A unigram model would spell its special tokens from its own pieces, so those are renamed."""
    config = json.loads(lx.require(tokenizer, lx.Encoder).export())
    if config["model"]["type"] == "Unigram":
        special = {token["content"] for token in config["added_tokens"] if token["special"]}
        for number, piece in enumerate(config["model"]["vocab"]):
            if piece[0] in special and number != config["model"]["unk_id"]:
                piece[0] += " hidden"
    library = tokenizers.Tokenizer.from_str(json.dumps(config))
    library.encode_special_tokens = True
    return library
