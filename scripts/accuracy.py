"""Measure accuracy on real speech, with 95% intervals, and print Markdown tables.

    python scripts/accuracy.py [splits] [tasks] [disturbed] [near_misses] [reliability] [families]
        [adaptation] [listening] [typed] [strings] [counts] [sentences]
        [boundaries] [wake_words] [digits]

Without arguments it runs them all. The corpora are described in docs/benchmarks.md.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise, product, starmap
from pathlib import Path

import numpy as np
import splits
from rapidfuzz.distance import Levenshtein
from splits import Utterances, part

import asr
from asr.evaluation.metrics import NO_WORD, Evaluation, Share
from asr.plugins import FAMILIES, FRONT_ENDS


def table(head: list[str], rows: Iterable[list[object]]) -> None:
    print("\n| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def percent(share: Share) -> str:
    return "{:.1f} ({:.1f}-{:.1f})".format(*(100 * x for x in (share.value, *share.interval)))


def pooled(evaluations: Iterable[Evaluation]) -> Evaluation:
    return Evaluation((), [outcome for one in evaluations for outcome in one.outcomes], 0)


@cache
def folds(name: str) -> list[splits.Fold]:
    if name in splits.NEAR_MISSES:
        return splits.near_misses(name)
    return splits.task(name) if name in splits.TASKS else splits.folds(name)


@cache
def models(name: str, **options: str) -> list[asr.Recognizer]:
    shared = {"fsdd-noisy": "fsdd", "many-commands": "commands"}
    if (same := shared.get(name, name.replace("family", "own"))) != name:
        return models(same, **options)
    return [asr.train(data, **options) for data, _ in folds(name)]


@cache
def tested(name: str, **options: str) -> Evaluation:
    pairs = zip(models(name, **options), folds(name), strict=True)
    return pooled(asr.evaluate(model, test) for model, (_, test) in pairs)


def default_splits() -> None:
    def row(name: str) -> list[object]:
        found, plain = tested(name), tested(name, features="mfcc")
        return [name, percent(found.forced), f"{100 * found.accuracy:.1f}", percent(plain.forced)]

    head = ["Split", "Best word is right", "With default rejection", "Best word, mfcc"]
    table(head, map(row, splits.NAMES))
    narrow = asr.evaluate(models("commands")[0], map(splits.by_telephone, part("commands/test")))
    print(f"\ncommands, by telephone: {percent(narrow.forced)}")


def accepted(evaluation: Evaluation) -> Share:
    """Of the clips that hold a word of the model, those that got it."""
    return Share.of(one.correct for one in evaluation.outcomes if one.truth != NO_WORD)


def tasks() -> None:
    results = ((name, tested(name)) for name in splits.TASKS)
    table(
        ["Task", "Best word is right", "Right, with default rejection", "Other words accepted"],
        ([name, *map(percent, (e.forced, accepted(e), e.false_accepts))] for name, e in results),
    )


@cache
def tested_in(name: str, kind: str) -> Evaluation:
    """With the test clips disturbed."""
    rng = np.random.default_rng(splits.DISTURBANCES.index(kind))
    return pooled(
        asr.evaluate(model, [splits.disturbed(u, kind, rng) for u in test])
        for model, (_, test) in zip(models(name), folds(name), strict=True)
    )


def disturbed() -> None:
    def row(name: str) -> list[object]:
        found = [tested_in(name, kind) for kind in splits.DISTURBANCES]
        shares = ((e.forced, accepted(e), e.false_accepts) for e in [*found, pooled(found)])
        return [name, *("; ".join(f"{100 * one.value:.1f}" for one in own) for own in shares)]

    head = ["Best word; right by default; other words accepted", *splits.DISTURBANCES, "mean"]
    table(head, map(row, splits.DISTURBED))


def near_misses() -> None:
    def row(name: str) -> list[object]:
        found = tested(name)
        strict = np.quantile([o.confidence for o in found.outcomes if o.truth == NO_WORD], 0.95)
        words = (o for o in found.outcomes if o.truth != NO_WORD)
        kept = Share.of(o.best == o.truth and o.confidence > strict for o in words)
        return [name, *map(percent, (accepted(found), found.false_accepts, kept))]

    head = ["Task", "Right by default", "Near words accepted", "Right when 5% of those are"]
    table(head, map(row, splits.NEAR_MISSES))


def calibration(evaluation: Evaluation) -> Iterator[tuple[float, float, float, Share]]:
    """Each range of confidence, its mean, and the share in it whose best word was said."""
    for low, high in pairwise([0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.001]):
        own = [one for one in evaluation.outcomes if low <= one.confidence < high]
        mean = np.mean([one.confidence for one in own])
        yield low, min(high, 1), mean, Share.of(one.best == one.truth for one in own)


def reliability() -> None:
    """Over the clips of the three tables before it."""
    found = [*map(tested, [*splits.TASKS, *splits.NEAR_MISSES])]
    found += starmap(tested_in, product(splits.DISTURBED, splits.DISTURBANCES))
    table(
        ["Confidence", "Clips", "Mean confidence", "Best word was said"],
        (
            [f"{low} to {high}", f"{right.total:,}", f"{100 * mean:.1f}", percent(right)]
            for low, high, mean, right in calibration(pooled(found))
        ),
    )


def families() -> None:
    names = ["fsdd", "fsdd-three", "few-commands"]
    table(
        ["Features", "Emission", *names],
        (
            [*pair, *(percent(tested(name, **options).forced) for name in names)]
            for pair in product(FRONT_ENDS, FAMILIES)
            for options in [dict(zip(("features", "emission"), pair, strict=True))]
        ),
    )


def household(corpus: str) -> tuple[Evaluation, Evaluation]:
    """Each own-voice model, adapted with the next speaker's takes: on the owner, and on them."""
    people, owners, newcomers = splits.five_takes(corpus), [], []
    for at, model in enumerate(models(f"own-{corpus}")):
        takes, test = people[(at + 1) % len(people)]
        adapted = asr.adapt(model, takes)
        owners.append(asr.evaluate(adapted, people[at][1]))
        newcomers.append(asr.evaluate(adapted, test))
    return pooled(owners), pooled(newcomers)


def adaptation() -> None:
    rows: dict[str, list[Evaluation]] = {}
    for base, (others, own) in zip(models("fsdd-unseen"), splits.fsdd_speakers(), strict=True):
        for count, name in ((1, "One take per word"), (3, "Three takes per word")):
            takes, rest = splits.first_takes(own, count)
            rows.setdefault(name, []).append(asr.evaluate(asr.adapt(base, takes), rest))
        eight = asr.train([u for u in others if u.word not in "89"])
        ten = asr.adapt(eight, [u for u in takes if u.word in "89"])
        for name, new in (("Two new digits, three takes each", True), ("The other eight", False)):
            chosen = [u for u in rest if (u.word in "89") == new]
            rows.setdefault(name, []).append(asr.evaluate(ten, chosen))
    table(["Adaptation", "Right"], ([name, percent(pooled(e).forced)] for name, e in rows.items()))
    table(
        ["Two people", "Right, with default rejection", "Other words accepted"],
        (
            [f"{corpus}, {who}", percent(accepted(e)), percent(e.false_accepts)]
            for corpus in ("fsdd", "mandarin")
            for who, e in zip(("owner", "newcomer"), household(corpus), strict=True)
        ),
    )


def false_triggers(model: asr.Recognizer, name: str, **options: object) -> float:
    """Per hour of a recording with no command in it."""
    samples = splits.no_words(name, model.rate)
    hours = len(samples) / model.rate / 3600
    return len(list(asr.Listener(model, **options).listen([samples]))) / hours


def delays(
    model: asr.Recognizer,
    samples: np.ndarray,
    said: list[tuple[str, float, float]],
    **options: object,
) -> np.ndarray:
    """Seconds from the end of each word until it is reported; infinite if it is not."""
    listener, step, found = (
        asr.Listener(model, **options),
        model.rate // 50,
        np.full(len(said), np.inf),
    )
    for at in range(0, len(samples), step):
        for event in listener.feed(samples[at : at + step]):
            for n, (word, start, end) in enumerate(said):
                if word == event.word and start < event.end and event.start < end:
                    found[n] = (at + step) / model.rate - end
    return found


def heard(model: asr.Recognizer, test: Utterances, over: str, seconds: float = 120) -> np.ndarray:
    """The `delays` of the model's own words: in `quiet`, or over `noise` or `talk`."""
    bed, decibels = {
        "quiet": (np.random.default_rng(0).normal(size=1 << 20), 40),
        "noise": (np.concatenate([one / one.std() for one in splits.noises(model.rate)]), 20),
        "talk": (splits.no_words("talk", model.rate), 15),
    }[over]
    words = [one for one in test if one.word in model.words]
    return delays(model, *splits.stream(words, model.rate, bed, decibels, seconds))


def stammers() -> Share:
    """Of the own-fsdd words with false starts: those that a listener hears."""
    return Share.of(
        delay < np.inf
        for model, (_, test) in zip(models("own-fsdd"), folds("own-fsdd"), strict=True)
        for delay in heard(model, list(map(splits.stammered, test)), "quiet")
    )


def listening(front_ends: Iterable[str] = ("learned", "mfcc")) -> None:
    def row(features: str, name: str) -> list[object]:
        options = {} if features == asr.Settings().features else {"features": features}
        pairs = list(zip(models(name, **options), folds(name), strict=True))
        rates = [np.mean([false_triggers(m, file) for m, _ in pairs]) for file in ("talk", "home")]
        found = [
            np.concatenate([heard(m, test, over, 600 / len(pairs)) for m, (_, test) in pairs])
            for over in ("quiet", "noise", "talk")
        ]
        late = [np.quantile(one[one < np.inf], [0.5, 0.95]) for one in found[::2]]
        figures = [*rates, *(100 * np.mean(one < np.inf) for one in found)]
        return [
            features,
            name,
            *map("{:.1f}".format, figures),
            *("{:.2f}, {:.2f}".format(*x) for x in late),
        ]

    head = ["Features", "Models", "Per hour of talk", "Per hour of home", "Heard in quiet"]
    head += ["Over noise", "Over talk", "Delay in quiet", "Delay over talk"]
    names = [name for name in splits.TASKS if not name.startswith("family")]
    table(head, starmap(row, product(front_ends, names)))
    print(f"\nStammered words heard: {percent(stammers())}")


def digits(model: asr.Recognizer | None = None) -> None:
    model, corpora = model or asr.load(), splits.corpora()
    strangers, strings = (
        asr.evaluate(model, chain(*splits.strangers())),
        corpora / "connected/test.csv",
    )
    saved = [model.recognize(path).word == "7" for path in (corpora / "as-saved").iterdir()]
    home = [(path, path.stem.split("_")) for path in (corpora / "digit-strings").glob("*.flac")]
    several = [u.source for u in part("connected/test") if len(u.text) > 1]
    rows = [
        ["Strangers, best word is right", percent(strangers.forced)],
        ["Strangers, with default rejection", percent(accepted(strangers))],
        ["Other words accepted", percent(strangers.false_accepts)],
        ["Strings, word errors", errors(asr.evaluate(model, strings, count=(1, 20)))],
        ["The same, threshold 0", errors(asr.evaluate(model, strings, count=(1, 20), threshold=0))],
        ["Home recordings", errors(asr.evaluate(model, home))],
        [
            "Strings taken for one digit",
            percent(Share.of(r.word is not None for r in model.recognize_many(several))),
        ],
        ["File formats", f"{sum(saved)} of {len(saved)}"],
        *(
            [f"Per hour of {name}", f"{false_triggers(model, name):.1f}"]
            for name in ("talk", "home")
        ),
    ]
    table(["Built-in model", "Result"], rows)


def errors(evaluation: Evaluation) -> str:
    return f"{percent(evaluation.word_errors)}; {evaluation.strings} of strings right"


def strings() -> None:
    """Models that know "oh" as a word of its own. It counts as 0."""
    from synthesize_digits import espeak

    rng, test = np.random.default_rng(0), part("connected/test")
    oh = [(espeak("oh", f"en-us+{kind}{n}", rng), "oh") for kind in "mf" for n in range(1, 5)]

    def row(name: str, data: list[object]) -> list[object]:
        model, figures = asr.train(data), []
        for threshold in (0, None):
            found = model.recognize_many(
                (u.source for u in test), count=(1, 20), threshold=threshold
            )
            texts = [(u.word, one.text or "") for u, one in zip(test, found, strict=True)]
            pairs = [[text.replace("oh", "0").split() for text in pair] for pair in texts]
            wrong = sum(starmap(Levenshtein.distance, pairs))
            figures.append(percent(Share(wrong, sum(len(said) for said, _ in pairs))))
        return [name, *figures]

    data = {"Isolated takes": part("fsdd/train") + oh, "Transcripts": part("connected/train")}
    table(["Trained on", "Digit errors, threshold 0", "By default"], starmap(row, data.items()))


def accepted_with_count(model: asr.Recognizer, more: int) -> Share:
    """Of the fluent strings of several digits, given a count that is wrong by `more`."""
    strings = [u for u in part("connected/test") if len(u.text) > 1]
    return Share.of(
        model.recognize(u.source, count=len(u.text) + more).text is not None for u in strings
    )


def counts() -> None:
    table(
        ["Strings accepted", "The right count", "One short", "One too many"],
        (
            [name, *(percent(accepted_with_count(model, more)) for more in (0, -1, 1))]
            for name, model in (("Built-in digits", asr.load()), ("fsdd", models("fsdd")[0]))
        ),
    )


def typed(real_takes: Iterable[int] = (0, 1, 5)) -> None:
    """Models of synthesized takes; for commands, also with a few strangers' real ones."""

    def row(
        name: str, language: str, texts: dict[str, str], test: Utterances, real: Utterances
    ) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            asr.synthesize(folder, texts, language)
            found = asr.evaluate(asr.train([folder, *real]), test)
        return [name, *map(percent, (found.forced, accepted(found), found.false_accepts))]

    few, test = splits.task("few-commands")[0]
    english = {u.word: u.word for u in few}
    rows = [
        row(
            f"commands, {n} real takes",
            "en",
            english,
            test,
            [u for w in english for u in [u for u in few if u.word == w][:n]],
        )
        for n in real_takes
    ]
    test = [u for _, own in splits.five_takes("mandarin") for u in own]
    rows.append(row("mandarin", "cmn", splits.PINYIN, test, []))
    table(
        ["Typed", "Best word is right", "Right, with default rejection", "Other words accepted"],
        rows,
    )


def typed_model(grammar: Path) -> asr.Recognizer:
    with tempfile.TemporaryDirectory() as folder:
        asr.synthesize(folder, grammar=grammar)
        return asr.train(folder)


def ordered(model: asr.Recognizer, grammar: Path, decibels: float | None) -> list[Share]:
    """Orders with all slots right; accepted with a wrong one; and right at threshold 0."""
    clips, wanted = zip(*splits.orders(decibels), strict=True)
    found = list(model.recognize_many(clips, grammar=grammar, threshold=0))
    right = np.array([splits.slots_of(one.tags) for one in found]) == wanted
    sure = np.array([one.confidence >= model.threshold() for one in found])
    return [Share.of(one.tolist()) for one in (right & sure, ~right & sure, right)]


def sentences() -> None:
    """Models that are made from a grammar alone."""
    grammar = splits.corpora() / "sentences/orders-words.gram"
    model, scenes = typed_model(grammar), {"In quiet": None, "In noise": 12}
    rows = [[name, *map(percent, ordered(model, grammar, own))] for name, own in scenes.items()]
    table(["Orders", "Right", "Accepted with a wrong slot", "Right at threshold 0"], rows)
    talk = asr.Listener(model, grammar=grammar).listen([splits.no_words("talk", model.rate)])
    print(f"\nOrders heard in talk: {len(list(talk))}")
    model, dates = (
        typed_model(grammar := Path(__file__).with_name("dates.gram")),
        part("sentences/dates"),
    )
    found = {n: asr.evaluate(model, dates, grammar=grammar, threshold=n) for n in (None, 0)}
    table(["Dates, at threshold", "Word errors"], ([n, errors(e)] for n, e in found.items()))


def boundaries() -> None:
    """Of `align`, on rows of five trimmed test digits that are joined at known times."""

    def row(model: asr.Recognizer, name: str, pause: float) -> list[object]:
        rng, data, truths = np.random.default_rng(0), [], []
        for own in splits.by_speaker(part("fsdd/test")):
            for takes in rng.permutation(len(own)).reshape(-1, 5):
                clips = [splits.trimmed(asr.audio.load(own[at].source)) for at in takes]
                samples = np.concatenate([np.pad(one, round(4000 * pause)) for one in clips])
                data.append(
                    (
                        (samples + rng.normal(0, 1e-4, len(samples)), 8000),
                        [own[at].word for at in takes],
                    )
                )
                lengths = np.array([len(one) / 8000 for one in clips])
                ends = np.cumsum(lengths + pause) - pause / 2
                truths.append(np.column_stack([ends - lengths, ends]))
        found = [[word[:2] for word in one.words] for one in asr.align(model, data).recordings]
        off = 1000 * abs(np.array(found) - truths)
        return [
            name,
            pause,
            f"{np.median(off):.0f}",
            *(f"{100 * np.mean(off <= n):.1f}" for n in (20, 50)),
        ]

    head = ["Model", "Pause, s", "Median error, ms", "Within 20 ms", "Within 50 ms"]
    table(head, (row(models("fsdd")[0], "fsdd", pause) for pause in (0, 0.3)))


def wake_words(names: Iterable[str] = ("zero", "seven", "shuzi", "beijing-city")) -> None:
    """One two-syllable word from each speaker's five takes; talk follows each test take at once."""

    def row(name: str) -> list[object]:
        found, rates = [], []
        for takes, test in splits.wake_word(name):
            model = asr.train(takes)
            found.append(delays(model, *splits.before_talk(test, model.rate), anywhere=True))
            rates.append(false_triggers(model, "talk", anywhere=True))
        heard = np.concatenate(found)
        late = "{:.2f}, {:.2f}".format(*np.quantile(heard[heard < np.inf], [0.5, 0.95]))
        return [name, percent(Share.of((heard < np.inf).tolist())), f"{np.mean(rates):.1f}", late]

    table(["Wake word", "Found", "Per hour of talk", "Delay"], map(row, names))
    table(["Caught by home devices", "Missed", "Per hour of talk"], map(caught, (False, True)))


def caught(typed: bool) -> list[object]:
    missed, rates = [], []
    for takes, test in splits.wake_clips():
        with tempfile.TemporaryDirectory() as folder:
            if typed:
                asr.synthesize(folder, [takes[0].word])
            model = asr.train(folder if typed else takes)
        for samples, rate in (asr.audio.load(u.source) for u in test):
            missed.append(not list(asr.Listener(model, rate, anywhere=True).listen([samples])))
        rates.append(false_triggers(model, "talk", anywhere=True))
    return ["Typed" if typed else "Five takes", percent(Share.of(missed)), f"{np.mean(rates):.1f}"]


if __name__ == "__main__":
    sections = {"splits": default_splits}
    sections |= {
        run.__name__: run
        for run in (
            tasks,
            disturbed,
            near_misses,
            reliability,
            families,
            adaptation,
            listening,
            typed,
            strings,
            counts,
            sentences,
            boundaries,
            wake_words,
            digits,
        )
    }
    for section in sys.argv[1:] or sections:
        sections[section]()
