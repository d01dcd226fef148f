"""Measure accuracy on real speech, with 95% intervals, and print Markdown tables.

    python scripts/accuracy.py [splits] [families] [adaptation] [rejection] [streams] [digits]

Without arguments it runs them all. The corpora are described in docs/benchmarks.md.
"""

import sys
from collections.abc import Iterable
from functools import cache

import numpy as np
import splits
from splits import Utterances, part

import asr
from asr.audio import load, open_audio
from asr.evaluation.metrics import Evaluation, Share


def table(head: list[str], rows: Iterable[list[object]]) -> None:
    print("\n| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def percent(share: Share) -> str:
    return "{:.1f} ({:.1f}-{:.1f})".format(*(100 * x for x in (share.value, *share.interval)))


def pooled(evaluations: Iterable[Evaluation]) -> Evaluation:
    return Evaluation((), [outcome for one in evaluations for outcome in one.outcomes], 0)


@cache
def models(name: str, emission: str = "gmm", features: str = "mfcc") -> list[asr.Recognizer]:
    if name == "fsdd-noisy":
        return models("fsdd", emission, features)
    return [asr.train(data, emission=emission, features=features) for data, _ in splits.folds(name)]


def tested(name: str, *settings: str) -> Evaluation:
    pairs = zip(models(name, *settings), splits.folds(name), strict=True)
    return pooled(asr.evaluate(model, test) for model, (_, test) in pairs)


def default_splits() -> None:
    results = ((name, tested(name)) for name in splits.NAMES)
    table(
        ["Split", "Clips", "Best word is right", "With default rejection"],
        ([name, e.total, percent(e.forced), f"{100 * e.accuracy:.1f}"] for name, e in results),
    )
    narrow = asr.evaluate(models("commands")[0], map(splits.by_telephone, part("commands/test")))
    print(f"\ncommands, by telephone: {percent(narrow.forced)}")


def families() -> None:
    others = ["semicontinuous", "discrete"]
    table(
        ["Split", *others],
        ([name, *(percent(tested(name, one).forced) for one in others)] for name in splits.NAMES),
    )
    every = ["gmm", *others]
    table(["", *every], [["fsdd, LPC", *(percent(tested("fsdd", e, "lpc").forced) for e in every)]])


def adaptation() -> None:
    rows: dict[str, list[Evaluation]] = {}
    for base, (others, own) in zip(models("fsdd-unseen"), splits.fsdd_speakers(), strict=True):
        for count, name in ((1, "One take a word"), (3, "Three takes a word")):
            takes, rest = splits.first_takes(own, count)
            rows.setdefault(name, []).append(asr.evaluate(asr.adapt(base, takes), rest))
        eight = asr.train([u for u in others if u.word not in "89"])
        ten = asr.adapt(eight, [u for u in takes if u.word in "89"])
        for name, new in (("Two new digits, three takes each", True), ("The other eight", False)):
            chosen = [u for u in rest if (u.word in "89") == new]
            rows.setdefault(name, []).append(asr.evaluate(ten, chosen))
    table(["Adaptation", "Right"], ([name, percent(pooled(e).forced)] for name, e in rows.items()))


def confidences(model: asr.Recognizer, data: Utterances) -> np.ndarray:
    return np.array([result.confidence for result in model.recognize_many(u.source for u in data)])


def rejection() -> None:
    seconds = [n[at : at + 16000] for n in splits.noises(16000) for at in range(0, 464_001, 4000)]
    noise = [((clip, 16000), "_silence_") for clip in seconds]
    rows = []
    for name in ("fsdd", "fsdd-three", "commands"):
        worst = max(asr.evaluate(model, noise).false_accepts for model in models(name))
        rows.append(
            [f"Noise rejected, {name}", percent(Share(worst.total - worst.hits, worst.total))]
        )
    plain, test = models("commands")[0], part("commands/test")
    taught = asr.train(part("commands/train") + part("commands/other-train"))
    for name, model in (("no", plain), ("120", taught)):
        threshold = np.quantile(confidences(model, test), 0.05)
        others = confidences(model, part("commands/other-test"))
        for level, where in (
            (threshold, "at 5% loss"),
            (model.threshold(), "by default"),
        ):
            rejected = percent(Share.of((others < level).tolist()))
            rows.append([f"Other words rejected {where}, {name} examples", rejected])
    outcomes = asr.evaluate(plain, test).outcomes
    confidence = np.array([outcome.confidence for outcome in outcomes])
    gaps = confidence - [outcome.best == outcome.truth for outcome in outcomes]
    error = abs(np.bincount((confidence * 9.999).astype(int), gaps)).sum() / len(gaps)
    table(["Rejection", "Result"], [*rows, ["Expected calibration error", f"{error:.3f}"]])


def streams() -> None:
    rows = []
    for name in ("fsdd", "commands"):
        model, test = models(name)[0], part(f"{name}/test")
        noises = splits.noises(model.rate)
        clip, used, _ = splits.stream(test, noises, np.random.default_rng(0))
        heard = [event.word for event in asr.Listener(model).listen([clip.samples])]
        errors = splits.word_errors([u.word for u in used], heard) / len(used)
        alone = 1 - asr.evaluate(model, used).accuracy
        invented = len(list(asr.Listener(model).listen(noises)))
        rows.append([name, len(used), f"{100 * errors:.1f}", f"{100 * alone:.1f}", invented])
    table(["Stream", "Words", "Word errors", "Clip by clip", "Words in noise alone"], rows)


def digits() -> None:
    model, right = asr.load(), 0
    for path in sorted((splits.corpora() / "digit-strings").glob("*.flac")):
        with open_audio(path) as stream:
            heard = [event.word for event in asr.Listener(model, stream.rate).listen(stream.blocks)]
        right += 5 - splits.word_errors(path.stem.split("_"), heard)
    strangers = asr.evaluate(model, splits.strangers())
    saved = [
        model.recognize(load(p)).word == "7" for p in (splits.corpora() / "as-saved").iterdir()
    ]
    rows = [
        ["Strangers, best word is right", percent(strangers.forced)],
        ["Strangers, with default rejection", percent(strangers.overall)],
        ["Digit strings", f"{right} of 15"],
        ["File formats", f"{sum(saved)} of {len(saved)}"],
    ]
    table(["Built-in model", "Result"], rows)


if __name__ == "__main__":
    sections = {"splits": default_splits}
    sections |= {run.__name__: run for run in (families, adaptation, rejection, streams, digits)}
    for section in sys.argv[1:] or sections:
        sections[section]()
