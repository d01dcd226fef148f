"""Words in a row: counts, grammars, transcripts and their error rates."""

import json
import re
from itertools import product

import numpy as np
import pytest
import soundfile
from conftest import clip, few, spoken

import asr
from asr.decoding.graph import START
from asr.decoding.jsgf import parse_jsgf
from asr.util.errors import GrammarError, SettingsError
from asr.util.text import Lexicon


def graph_of(text, words="abc"):
    return parse_jsgf(asr.Grammar(text, "g.gram"), words, Lexicon(words), 1)[0]


def accepts(graph, words):
    nodes = {START}
    for word in [*words, None]:
        for _ in graph.nulls:
            nodes |= {null.target for null in graph.nulls if null.source in nodes}
        if word is not None:
            nodes = {arc.target for arc in graph.arcs if arc.source in nodes and arc.word == word}
    return bool(nodes & set(graph.finals))


def random_rule(rng, depth=0):
    """The same language as JSGF and as a regular expression."""
    if depth > 3 or rng.random() < 0.15 * depth:
        return (str(rng.choice(list("abc"))),) * 2
    (a, x), (b, y) = random_rule(rng, depth + 1), random_rule(rng, depth + 1)
    return [
        (f"{a} {b}", x + y),
        (f"({a} | {b})", f"(?:{x}|{y})"),
        (f"(/2/ {a} | /.5/ {b} | /0/ c | <VOID>)", f"(?:{x}|{y})"),
        (f"[{a}]", f"(?:{x})?"),
        (f"({a})*", f"(?:{x})*"),
        (f"({a})+ {{tag}} <NULL>", f"(?:{x})+"),
    ][rng.integers(6)]


@pytest.mark.parametrize("seed", range(40))
def test_a_grammar_allows_what_its_regular_expression_does(seed):
    rule, regex = random_rule(np.random.default_rng(seed))
    graph = graph_of(f"#JSGF V1.0;\ngrammar g; // so\npublic <s> = <g.r>; /* and */ <r> = {rule};")
    assert not accepts(graph, [])
    for words in (row for size in range(1, 5) for row in product(range(3), repeat=size)):
        assert accepts(graph, words) == bool(re.fullmatch(regex, "".join("abc"[w] for w in words)))


def test_right_recursion_phrases_and_letter_case():
    graph = graph_of(
        'public <s> = Lights on <more>; <more> = "lights off" [<s>] | stop;',
        ["lights on", "lights off", "stop"],
    )
    rows = ([0, 2], [0, 1], [0, 1, 0, 2], [0], [0, 2, 0, 2])
    assert [accepts(graph, row) for row in rows] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("public <s> =\n a (b | c;", r"line 2: unexpected ';'; expected .*'\)'"),
        ("public <s> = a", "line 1: unexpected end"),
        ("public <s> = a\n\n kiwi;", "line 3: the model has no word 'kiwi'; it has a, b, c"),
        ("public <s> = <t>;", "line 1: the rule <t> is not defined"),
        ("public <s> = a;\n<s> = b;", "line 2: .* defined twice"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a |\n <s> b;", "line 2: unbounded recursion"),
        ("public <s> = a <t> b | c;\n<t> = <s>;", "line 2: unbounded recursion"),
        ("public <s> = a <s>;", "line 1: unbounded recursion"),
        ("public <s> = <NULL>;", "allows no words"),
        ("import <x.*>;", "line 1: .* only a file can have imports"),
        ("public <s> = " + "(a " * 3000 + ")" * 3000 + ";", "nested too deeply"),
        (
            "public <r0> = a;" + "".join(f"public <r{n + 1}> = <r{n}> <r{n}>;" for n in range(60)),
            "too large",
        ),
    ],
    ids=range(13),
)
def test_a_bad_grammar_gets_the_line_and_the_cause(text, cause):
    with pytest.raises(GrammarError, match=rf"g\.gram.*{cause}"):
        graph_of(text)


@pytest.mark.parametrize("pause", [0, 0.2, 3])
def test_a_number_of_words(recognizer, pause):
    samples = spoken("41277", pause)
    for count in (5, (1, 20), (2, None)):
        sentence = recognizer.recognize(samples, 8000, count=count)
        assert sentence.text == "4 1 2 7 7"
    ends = np.cumsum([clip(digit).seconds + pause for digit in "41277"])
    assert [word.end for word in sentence.words] == pytest.approx(ends, abs=0.15)
    assert 0.5 < sentence.confidence <= np.prod([word.confidence for word in sentence.words]) + 1e-3


@pytest.mark.parametrize("count", [1, 3, 5, 60])
def test_what_the_count_does_not_cover_gets_no_text(recognizer, count):
    for samples in (spoken("4127", 0.1), np.zeros(900), np.random.default_rng(0).normal(size=9000)):
        sentence = recognizer.recognize(samples, 8000, count=count)
        assert (sentence.text, sentence.words, sentence.tags) == (None, [], [])
        assert sentence.reason
        assert len(recognizer.recognize(samples, 8000, count=count, threshold=0).words) == count


def test_a_grammar_from_the_command_line(cli, model_path, tmp_path):
    grammar = tmp_path / "g.gram"
    grammar.write_text(
        "\ufeffpublic <s> = 7 {call} [0] (<d> {digit})+ {done};\n<d> = 1 | 2 {two} | 3;"
    )
    for digits in ("7021", "74", "17"):
        soundfile.write(tmp_path / f"{digits}.wav", spoken(digits, 0.05), 8000)
    out = cli("recognize", tmp_path, "-m", model_path, "--grammar", grammar, "--json")[1]
    wrong_order, outside, good = map(json.loads, out.splitlines())
    assert (good["text"], good["tags"]) == ("7 0 2 1", ["call", "two", "digit", "digit", "done"])
    assert set(good["words"][0]) == {"word", "start", "end", "confidence"}
    assert (outside["text"], wrong_order["text"]) == (None, None)
    heard = json.loads(
        cli("listen", tmp_path / "7021.wav", "-m", model_path, "--grammar", grammar, "--json")[1]
    )
    assert (heard["text"], heard["tags"]) == (good["text"], good["tags"])


def test_the_built_in_digits_may_be_spelled_out():
    grammar = asr.Grammar("public <s> = (oh | one | Two | 7)+;")
    assert asr.load().recognize(spoken("1072", 0.1), 8000, grammar=grammar).text == "1 0 7 2"


def test_options_that_do_not_fit(recognizer):
    for options in (
        {"count": 0},
        {"count": (3, 2)},
        {"count": 2, "grammar": "g"},
        {"count": 2, "scoring": "forward"},
    ):
        with pytest.raises(SettingsError):
            recognizer.recognize(clip(1), **options)
    with pytest.raises(GrammarError, match=r"none\.gram: No such file"):
        recognizer.recognize(clip(1), grammar="none.gram")


def strings(rng, digits, voices, count):
    for _ in range(count):
        text, voice = list(rng.choice(list(digits), rng.integers(2, 6))), rng.choice(voices)
        parts = [
            np.pad(clip(d, voice, rng.integers(2)).samples, (0, rng.choice([0, 0, 3000])))
            for d in text
        ]
        yield (np.concatenate(parts), 8000), text, voice


@pytest.mark.parametrize("features", ["learned", "mfcc"])
def test_training_from_transcripts_alone(features, rng):
    data = list(strings(rng, "01267", ["m1", "m2", "m4"], 24))
    model = asr.train(data, features=features)
    assert model.summary.takes == tuple(sum(text.count(d) for _, text, _ in data) for d in "01267")
    assert [model.recognize(clip(d, "m1", 2)).word for d in "01267"] == list("01267")
    assert model.recognize(spoken("62017", 0), 8000, count=(1, 9)).best == "6 2 0 1 7"


def test_transcripts_mixed_with_takes_and_for_adapting(rng, caplog):
    data = [
        *few("012", takes=2),
        *strings(rng, "017", ["m1"], 8),
        ((clip(1).samples[:2000], 8000), ["1"] * 30),
    ]
    model = asr.train(data)
    assert "too short for its text" in caplog.text
    adapted = asr.adapt(model, list(strings(rng, "0174", ["f1"], 8)))
    assert adapted.words == tuple("01247")
    assert [adapted.recognize(clip(d, v, 2)).word for v in ("m1", "f1") for d in "0174"] == list(
        "0174" * 2
    )


def test_word_and_string_error_rates(cli, model_path, tmp_path):
    rows = {"412": "4 1 2", "7305": "7, 8 0 5.", "99": "9 6 9", "180": "1 0"}
    for said in rows:
        soundfile.write(tmp_path / f"{said}.wav", spoken(said, 0.1), 8000)
    (tmp_path / "m.csv").write_text(
        "path;text\n" + "".join(f"{a}.wav;{b}\n" for a, b in rows.items())
    )
    found = json.loads(cli("evaluate", tmp_path / "m.csv", "-m", model_path, "--json")[1])
    assert [found[name] for name in ("substitutions", "deletions", "insertions")] == [1, 1, 1]
    assert (found["word_error_rate"], found["string_error_rate"]) == (3 / 12, 3 / 4)
    assert found["confusion"][8][3] == found["confusion"][6][10] == found["confusion"][10][8] == 1
    assert "Word error rate 25.0%" in cli("evaluate", tmp_path / "m.csv", "-m", model_path)[1]
