"""Fits the fact tagger to its examples, in about five minutes on one core. It needs torch.

    python benchmarks/tagger.py words      # the tagger that needs no embedder
    python benchmarks/tagger.py granite    # the one that also reads the default embedder's token states

With `--held-out`, a tenth of the marked examples is left out and scored, and the shipped weights stay as they are.
"""

import argparse
import itertools
import random
import tempfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tagger_examples import Varier, empty_lines, marked_lines
from tagger_frames import Frames
from torch import nn
from torch.nn import functional

from bethink.models.classifiers.tagger import Tagger, network
from bethink.models.classifiers.tagger.labels import CHANGES, HEADS, MOODS, POINTER_WIDTH, SLOTS, VALUE_SLOTS
from bethink.models.classifiers.tagger.tagging import FITTED, positions_of
from bethink.models.classifiers.tagger.tokens import states_of, tokens_of
from bethink.models.embedders import LocalEmbedder
from bethink.text.sentences import sentence_spans

UNLABELLED = -100
BATCH_TOKENS, RATE, EMBEDDING_RATE = 800, 0.004, 0.4
JOINED_SHARE, EMPTY_SHARE, FORGOTTEN_SHARE = 0.2, 0.25, 0.06
FRAMED_LINES = 3000
"""In each language, for each epoch."""
VARIANTS = 6
"""How many epochs have lines of their own. Later ones repeat these, since embedding takes longer than fitting."""


class Shape(NamedTuple):
    """The size of a network, and how it is fitted."""

    embedding: int
    projection: int
    """The width to which the encoder's states are cut. With 0 it reads none."""
    hidden: int
    least_count: int
    """How often a feature has to be seen in `VARIANTS` epochs to get an embedding."""
    epochs: int
    feature_dropout: float


SHAPES = {"words": Shape(40, 0, 96, 8, 22, 0.2), "granite": Shape(32, 128, 96, 12, 24, 0.3)}


class Encoded(NamedTuple):
    """An example as arrays with a row for each token."""

    features: np.ndarray
    states: np.ndarray
    labels: np.ndarray
    """The position, slot, change and mood, and the number of the piece that the token is in and that it points to."""
    news: np.ndarray


class Model(nn.Module):
    def __init__(self, shape, features, state_width):
        super().__init__()
        self.shape = shape
        self.embeddings = nn.EmbeddingBag(features + 1, shape.embedding, mode="sum", sparse=True, padding_idx=0)
        nn.init.normal_(self.embeddings.weight[1:], std=0.1)
        self.projection = nn.Linear(state_width, shape.projection) if shape.projection else None
        width = shape.embedding + shape.projection
        widths = (width, 2 * shape.hidden)
        self.layers = nn.ModuleList(nn.LSTM(one, shape.hidden, bidirectional=True, batch_first=True) for one in widths)
        self.output = nn.Linear(width + 4 * shape.hidden, sum(HEADS.values()))

    def forward(self, rows, states):
        kept = torch.rand(rows.shape) > self.shape.feature_dropout
        # Some tokens lose all but their shape, as a word that was never seen does.
        kept[..., :-1] &= torch.rand(*rows.shape[:2], 1) > FORGOTTEN_SHARE
        units = self.embeddings((rows * kept).flatten(0, 1)).unflatten(0, rows.shape[:2])
        units = units / (1 - self.shape.feature_dropout)
        if self.projection:
            units = torch.cat([units, self.projection(_dropout(states, 0.15))], dim=2)
        levels = [_dropout(units, 0.1)]
        for layer in self.layers:
            levels.append(_dropout(layer(levels[-1])[0], 0.15) * network.GAIN)
        return self.output(torch.cat(levels, dim=2))


def _dropout(units, share):
    """Drop the same units all along a text, which is quicker than dropping each apart."""
    return units * ((torch.rand(len(units), 1, units.shape[2]) > share) / (1 - share))


def sentences_in(text):
    return [(start, text[start:end]) for start, end in sentence_spans(text)]


def encoded(lines, embedder):
    """Return each line's arrays. Its sentences are embedded one by one, as they are in use."""
    found = []
    for first in range(0, len(lines), 1000):
        batch = lines[first : first + 1000]
        texts = list({sentence: None for line in batch for _, sentence in sentences_in(line.text)})
        states = dict(zip(texts, embedder.embed_with_states(texts)[1], strict=True)) if embedder else {}
        found += [_encoded_line(line, states) for line in batch]
    return found


def _encoded_line(line, states):
    sentences = [(start, sentence, tokens_of(sentence)) for start, sentence in sentences_in(line.text)]
    ends = np.cumsum([len(piece.text) for piece in line.pieces])
    starts = [at + start if end else -1 for at, _, tokens in sentences for start, end in tokens.offsets]
    numbers = np.where(np.array(starts) < 0, -1, np.searchsorted(ends, starts, side="right"))
    labels = np.full((len(starts), 6), UNLABELLED)
    labels[:, 0], labels[:, 4] = 0, numbers
    labels[:, 3] = MOODS.index(line.mood) if line.mood else UNLABELLED
    news = np.zeros(len(VALUE_SLOTS), np.float32)
    for number, piece in enumerate(line.pieces):
        if piece.slot and len(inside := np.flatnonzero(numbers == number)):
            labels[inside, 0] = positions_of(len(inside))
            labels[inside, 1:3] = SLOTS.index(piece.slot), CHANGES.index(piece.change)
            labels[inside, 5] = -1 if piece.owner is None else piece.owner
            if piece.change != "plain" and piece.owner is None and piece.slot in VALUE_SLOTS:
                news[VALUE_SLOTS.index(piece.slot)] = 1
    matrices = [states_of(tokens, states[sentence]) for _, sentence, tokens in sentences if states]
    matrix = np.vstack(matrices).astype(np.float16) if states else np.zeros((len(starts), 0), np.float16)
    return Encoded(np.vstack([tokens.features for _, _, tokens in sentences]), matrix, labels, news)


def joined(first, second):
    """Return two examples as one message, so that the tagger learns to keep its sentences apart."""
    labels = second.labels.copy()
    labels[:, 4:] += np.where(labels[:, 4:] >= 0, 1000, 0)
    arrays = (np.vstack(pair) for pair in zip(first[:3], (*second[:2], labels), strict=True))
    return Encoded(*arrays, np.maximum(first.news, second.news))


def batches_of(examples, chance):
    """Return batches whose examples have one length, so that none is padded."""
    chance.shuffle(examples)
    by_length = defaultdict(list)
    while examples:
        example = examples.pop()
        if examples and chance.random() < JOINED_SHARE and _is_real(example) and _is_real(examples[-1]):
            example = joined(example, examples.pop())
        by_length[len(example.labels)].append(example)
    batches = []
    for length, same in by_length.items():
        count = -(-len(same) * length // BATCH_TOKENS)
        batches += [same[at::count] for at in range(min(count, len(same)))]
    chance.shuffle(batches)
    return batches


def _is_real(example):
    return example.labels[0, 3] not in (MOODS.index("fiction"), MOODS.index("playing"))


def loss_of(scores, labels, news):
    heads = {name: scores[..., columns] for name, columns in network.COLUMNS.items()}
    total = functional.binary_cross_entropy_with_logits(heads["news"].amax(dim=1), news, reduction="sum")
    for column, (name, share) in enumerate({"position": 1, "slot": 0.7, "change": 0.7, "mood": 0.1}.items()):
        flat = heads[name].flatten(0, 1)
        total += share * functional.cross_entropy(flat, labels[..., column].flatten(), reduction="sum")
    pointed = (heads["query"] @ heads["key"].transpose(1, 2) / POINTER_WIDTH).log_softmax(dim=2)
    right = labels[..., 5, None] == labels[:, None, :, 4]
    total -= 0.7 * pointed.masked_fill(~right, -1e4).logsumexp(dim=2)[right.any(dim=2)].sum()
    return total / BATCH_TOKENS


def epochs_of(lines):
    """Yield the lines of one epoch after another, with other values and frames in each."""
    varier, empty, chance = Varier(lines), empty_lines(), random.Random(0)
    frames = [Frames(language, varier.value) for language in ("en", "zh")]
    while True:
        framed = [varier.retyped(line) for one in frames for line in one.lines(FRAMED_LINES)]
        yield [*map(varier.varied, lines), *framed, *chance.sample(empty, int(EMPTY_SHARE * len(empty)))]


def variants_of(lines, embedder):
    """Return the encoded examples of each epoch. Where nothing has to be embedded, no epoch repeats another."""
    variants = (encoded(varied, embedder) for varied in epochs_of(lines))
    return itertools.cycle(itertools.islice(variants, VARIANTS)) if embedder else variants


def vocabulary_of(epochs, least_count):
    """Return the sorted hashes of the features that enough examples have."""
    found = [np.unique(example.features) for examples in epochs for example in examples]
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    return hashes[counts >= least_count]


def fit(shape, variants):
    """Return the vocabulary and the weights."""
    chance = random.Random(0)
    torch.manual_seed(0)
    first = list(itertools.islice(variants, VARIANTS))
    vocabulary = vocabulary_of(first, shape.least_count)
    sample = np.vstack([example.states for example in first[0][::6]]).astype(np.float32)
    mean, whitening = sample.mean(axis=0), _whitening(sample)
    model = Model(shape, len(vocabulary), len(mean))
    dense = [weight for name, weight in model.named_parameters() if not name.startswith("embeddings")]
    optimisers = [
        torch.optim.AdamW(dense, RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True),
        torch.optim.Adagrad(model.embeddings.parameters(), EMBEDDING_RATE, initial_accumulator_value=1e-5),
    ]
    for epoch, examples in zip(range(shape.epochs), itertools.chain(first, variants), strict=False):
        batches, losses = batches_of(list(examples), chance), []
        for step, batch in enumerate(batches):
            done = (epoch + step / len(batches)) / shape.epochs
            optimisers[0].param_groups[0]["lr"] = RATE * min(done * 30 + 0.05, 1, 1.5 * (1 - done))
            features, states, labels, news = map(np.stack, zip(*batch, strict=True))
            with torch.autocast("cpu", torch.bfloat16):
                whitened = (torch.from_numpy(states).float() - torch.from_numpy(mean)) @ torch.from_numpy(whitening)
                scores = model(torch.from_numpy(network.rows_in(vocabulary, features)), whitened)
            loss = loss_of(scores.float(), torch.from_numpy(labels), torch.from_numpy(news))
            loss.backward()
            losses.append(loss.item())
            nn.utils.clip_grad_norm_(dense, 1.0)
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
        print(f"epoch {epoch + 1} of {shape.epochs}: loss {np.mean(losses):.3f}", flush=True)
    return vocabulary, exported(model, mean, whitening)


def _whitening(sample):
    """Return the matrix that makes the states' dimensions uncorrelated, and of about one size."""
    if not sample.size:
        return np.zeros((0, 0), np.float32)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    return (axes / np.sqrt(variances + variances.mean() / 2) @ axes.T).astype(np.float32)


def exported(model, mean, whitening):
    """Return the weights in the layout that `network` runs."""
    state = {name: weight.numpy() for name, weight in model.state_dict().items()}
    weights = {"embeddings": state["embeddings.weight"], "output": state["output.weight"].T}
    weights["output bias"] = state["output.bias"]
    if model.projection:
        weights["projection"] = whitening @ state["projection.weight"].T
        weights["projection bias"] = state["projection.bias"] - mean @ weights["projection"]

    def both_ways(layer, name):
        quarters = [np.split(state[f"layers.{layer}.{name}_l0{way}"], 4) for way in ("", "_reverse")]
        return [np.concatenate([entry / 2, forget / 2, out / 2, new]).T for entry, forget, new, out in quarters]

    for layer in range(len(model.layers)):
        weights[f"input {layer}"] = np.hstack(both_ways(layer, "weight_ih"))
        weights[f"recurrent {layer}"] = np.stack(both_ways(layer, "weight_hh"))
        weights[f"bias {layer}"] = np.hstack(both_ways(layer, "bias_ih")) + np.hstack(both_ways(layer, "bias_hh"))
    return weights


def marks_in(line, tagger, embedder):
    """Return the values that the tagger finds in a line, each as words, slot, owner and whether it holds."""
    sentences = [sentence for _, sentence in sentences_in(line.text)]
    tagged = tagger.tag(sentences, embedder.embed_with_states(sentences)[1] if embedder else None)

    def words(mark):
        return sentences[mark.sentence][mark.start : mark.end] if mark else ""

    return {_value(words(mark), mark, words(mark.owner)): mark.probability for mark in tagged.marks}


def _value(words, mark, owner):
    return "" if mark.change == "ends" else words, mark.slot, owner, mark.change in ("plain", "new")


def report(lines, tagger, embedder):
    counts = defaultdict(Counter)
    for line in lines:
        count = counts[line.language if line.language in ("en", "zh") else "other"]
        owners = ["" if piece.owner is None else line.pieces[piece.owner].text for piece in line.pieces]
        pairs = zip(line.pieces, owners, strict=True)
        wanted = {_value(piece.text, piece, owner) for piece, owner in pairs if piece.slot in VALUE_SLOTS}
        count["wanted"] += len(wanted)
        for value, probability in marks_in(line, tagger, embedder).items():
            for least in (0.5, 0.7, 0.9):
                if probability >= least and value[1] in VALUE_SLOTS:
                    count[least, "found"] += 1
                    count[least, "right"] += value in wanted
    for language, count in sorted(counts.items()):
        print(f"{language:6}{count['wanted']} values;", end="")
        for least in (0.5, 0.7, 0.9):
            right = count[least, "right"]
            print(f"  at {least}: precision {right / max(count[least, 'found'], 1):.2f}", end="")
            print(f", recall {right / count['wanted']:.2f}", end="")
        print()


def is_held_out(line):
    return zlib.crc32(line.text.encode()) % 10 == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tagger", choices=SHAPES)
    parser.add_argument("--held-out", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    shape, marked = SHAPES[options.tagger], marked_lines()
    embedder = LocalEmbedder() if shape.projection else None
    lines = [line for line in marked if not (options.held_out and is_held_out(line))]
    fitted = fit(shape, variants_of(lines, embedder))
    path = (Path(tempfile.gettempdir()) if options.held_out else FITTED) / f"{options.tagger}.npz"
    network.save(*fitted, path)
    if options.held_out:
        report(list(filter(is_held_out, marked)), Tagger(path), embedder)


if __name__ == "__main__":
    main()
