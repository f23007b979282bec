"""Refits the classifiers' shipped weights, and prints how they do on files of examples that they have not seen."""

import re

import numpy as np
from scipy.stats import rankdata

from bethink import LocalEmbedder
from bethink.models.classifiers import INTENTS, KINDS, fitting, weights
from bethink.models.classifiers.examples import MISTAKES, PRIVACY, REQUESTS, SENTENCES, WEIGHTS
from bethink.models.classifiers.predicting import PRIVACY_THRESHOLD
from bethink.models.classifiers.support import fitting as support
from bethink.models.classifiers.training import targets_of

EMBEDDERS = (
    "ibm-granite/granite-embedding-107m-multilingual",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)


def language_of(example):
    if example.topic.startswith("other") or re.search("[\u3040-\u30ff\uac00-\ud7af]", example.text):
        return "other"
    return "Chinese" if re.search("[\u4e00-\u9fff]", example.text) else "English"


def by_language(held_out):
    """Yield a name, labels and probabilities for all of the examples, and for those of each language."""
    labels = np.array([example.label for example in held_out.examples])
    languages = np.array([language_of(example) for example in held_out.examples])
    yield "all", labels, held_out.probabilities
    for language in np.unique(languages):
        if (languages == language).sum() >= 100:
            yield language, labels[languages == language], held_out.probabilities[languages == language]


def detection(scores, truth, threshold=0.5):
    positives, found = truth.sum(), scores >= threshold
    auc = (rankdata(scores)[truth].mean() - (positives + 1) / 2) / (~truth).sum()
    return f"AUC {auc:.3f} precision {truth[found].mean():.2f} recall {found[truth].mean():.2f}"


def report_sentences(held_out):
    for language, labels, probabilities in by_language(held_out):
        kinds = probabilities[:, 1:].reshape(len(labels), len(KINDS), len(WEIGHTS)).sum(axis=2)
        true_kinds, instruction = (labels - 1) // len(WEIGHTS), KINDS.index("instruction")
        print(
            f"  {language:8}{detection(kinds.sum(axis=1), labels > 0)}",
            f"| right kind {(kinds.argmax(axis=1) == true_kinds)[labels > 0].mean():.2f}",
            f"| instruction {detection(kinds[:, instruction], true_kinds == instruction)}",
        )
    targets = targets_of(SENTENCES, held_out.examples)
    lasting, truth = 1 - held_out.probabilities[:, 0], targets.labels > 0
    tenths = np.minimum(lasting * 10, 9).astype(int)
    error = np.abs(np.bincount(tenths, (lasting - truth) * targets.importance)).sum() / targets.importance.sum()
    print(f"  calibration error, with lengths balanced: {error:.3f}")
    sizes = np.array([len(example.text.encode()) for example in held_out.examples])
    for low, high in ((0, 30), (30, 50), (50, 80), (80, 10_000)):
        band = (low <= sizes) & (sizes < high)
        passed = lasting[band] >= 0.5
        print(f"  from {low} bytes: passes {passed[truth[band]].mean():.2f} of lasting sentences", end=" ")
        print(f"and {passed[~truth[band]].mean():.2f} of the rest")


def report_accuracy(held_out):
    for language, labels, probabilities in by_language(held_out):
        print(f"  {language:8}accuracy {(probabilities.argmax(axis=1) == labels).mean():.2f}")


def report_requests(held_out):
    report_accuracy(held_out)
    labels = np.array([example.label for example in held_out.examples])
    for label, intent in enumerate(INTENTS):
        print(f"  {intent:9}{detection(held_out.probabilities[:, label], labels == label)}")


def report_mistakes(held_out):
    for language, labels, probabilities in by_language(held_out):
        print(f"  {language:8}{detection(probabilities[:, 1], labels == 1)}")


def report_privacy(held_out):
    for language, labels, probabilities in by_language(held_out):
        if labels.any():
            for threshold in (0.5, 0.9, PRIVACY_THRESHOLD):
                wrong = (probabilities[labels == 0, 1] >= threshold).sum()
                print(f"  {language:8}at {threshold}: {detection(probabilities[:, 1], labels == 1, threshold)}", end="")
                print(f", {wrong} false positives in {(labels == 0).sum()}")


def main():
    written = set()

    def ship(model, path):
        weights.save(model, path)
        written.add(path)

    for task, report in ((SENTENCES, report_sentences), (REQUESTS, report_requests), (MISTAKES, report_mistakes)):
        print(f"{task.name}, no embedder")
        model, held_out = fitting.fit_lexical_model(task)
        ship(model, weights.lexical_path(task))
        report(held_out)
        for name in EMBEDDERS:
            print(f"{task.name}, {name}")
            model, held_out = fitting.fit_vector_model(task, LocalEmbedder(name), batch_size=1000)
            ship(model, weights.SHIPPED / weights.vector_file_name(task, name))
            report(held_out)
    print("privacy")
    model, held_out = fitting.fit_privacy_model()
    ship(model, weights.lexical_path(PRIVACY))
    report_privacy(held_out)
    for task in support.TASKS:
        print(task.name)
        model, held_out = support.fit_case_model(task)
        ship(model, weights.lexical_path(task))
        report_accuracy(held_out)
    for stale in set(weights.SHIPPED.glob("*.npz")) - written:
        stale.unlink()


if __name__ == "__main__":
    main()
