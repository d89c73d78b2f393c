"""The textbook skip-gram with negative sampling, in plain torch on lexiloom's corpus. Change the loss as you like.

python examples/skipgram_torch.py corpus.txt model.loom
"""

import argparse
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import lexiloom as lx

Example = tuple[int, np.ndarray]


class Options(lx.Options, frozen=True):
    dim: int = 50
    window: int = 5
    negative: int = 5
    min_count: int = 5
    sample: float = 1e-3
    epochs: int = 5
    batch_size: int = 512
    lr: float = 0.01
    seed: int = 1


class SkipGram(nn.Module):
    """A word has one vector as a centre and another as a context. A pair's logit is their dot product."""

    def __init__(self, words: int, dim: int) -> None:
        super().__init__()
        self.centres = nn.Embedding(words, dim)
        self.contexts = nn.Embedding(words, dim)
        nn.init.uniform_(self.centres.weight, -0.5 / dim, 0.5 / dim)
        nn.init.zeros_(self.contexts.weight)

    def forward(self, centres: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
        return torch.bmm(self.contexts(others), self.centres(centres)[:, :, None])[:, :, 0]


def examples(corpus: lx.Corpus, options: Options, random: np.random.Generator) -> Iterator[Example]:
    """Each centre word with its context words, after frequent words have been subsampled."""
    keep = np.sqrt(options.sample * corpus.tokens / corpus.counts)
    for sentence in corpus.sentences():
        ids = sentence[random.random(len(sentence)) < keep[sentence]]
        if len(ids) < 2:
            continue
        for at, reach in enumerate(random.integers(1, options.window + 1, len(ids))):
            yield ids[at], np.concatenate([ids[max(0, at - reach) : at], ids[at + 1 : at + 1 + reach]])


def batch_of(some: list[Example], noise: torch.Tensor, negative: int) -> tuple[torch.Tensor, ...]:
    """A row holds the true contexts (label 1), then noise words (label 0), then padding (mask 0)."""
    sizes = torch.tensor([len(contexts) for _, contexts in some])
    drawn = torch.multinomial(noise, int(sizes.sum()) * negative, replacement=True).split((sizes * negative).tolist())
    rows = [torch.cat([torch.tensor(contexts), words]) for (_, contexts), words in zip(some, drawn, strict=True)]
    others = pad_sequence(rows, batch_first=True)
    places = torch.arange(others.shape[1])
    labels, mask = places < sizes[:, None], places < sizes[:, None] * (1 + negative)
    return torch.tensor([centre for centre, _ in some]), others, labels.float(), mask.float()


def train(corpus: lx.Corpus, options: Options) -> lx.Model:
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    network = SkipGram(len(corpus.words), options.dim)
    optimizer = torch.optim.Adam(network.parameters(), options.lr)
    noise = torch.tensor(corpus.counts) ** 0.75
    losses = []
    for epoch in range(options.epochs):
        listed = list(examples(corpus, options, random))
        order, epoch_losses = random.permutation(len(listed)), []
        for start in range(0, len(order), options.batch_size):
            some = [listed[at] for at in order[start : start + options.batch_size]]
            centres, others, labels, mask = batch_of(some, noise, options.negative)
            each = nn.functional.binary_cross_entropy_with_logits(network(centres, others), labels, reduction="none")
            loss = (each * mask).sum() / mask.sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            epoch_losses.append(loss.item())
        losses.append(float(np.mean(epoch_losses)))
        print(f"epoch {epoch + 1}: loss {losses[-1]:.3f}")
    return corpus.model(network.centres.weight.detach().numpy(), "skipgram_torch", options, losses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("output")
    arguments, chosen = parser.parse_args(), Options()
    lx.check_writable(arguments.output, inputs=[arguments.corpus])
    model = train(lx.Source(arguments.corpus).tokenize(chosen.min_count), chosen)
    model.save(arguments.output)
    print(model.words[0], model.similar(model.words[0], k=5))
