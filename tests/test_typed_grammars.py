"""From a grammar to a model with no recording, and what a grammar's graph can tell."""

import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest
import soundfile
from conftest import clip, spoken
from serving import serving, trained
from test_sentences import accepts, graph_of, random_rule

import asr
from asr.corpus import read_corpus
from asr.decoding.covering import covering
from asr.decoding.graph import START
from asr.decoding.rivals import Rivals
from asr.util.errors import CorpusError, GrammarError

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


def paths(graph, words, node=START):
    """Every row of arcs that says these words."""
    if not words:
        near = {node}
        for _ in graph.nulls:
            near |= {null.target for null in graph.nulls if null.source in near}
        return [[]] if near & set(graph.finals) else []
    firsts = (arc for arc in graph.next_words(node) if arc.word == words[0])
    return [[arc, *rest] for arc in firsts for rest in paths(graph, words[1:], arc.target)]


def path_of(graph, text):
    return paths(graph, ["abc".index(word) for word in text])[0]


@pytest.mark.parametrize("seed", range(20))
def test_the_sentences_are_in_the_grammar_and_say_each_word_often_enough(seed):
    graph = graph_of(f"public <s> = {random_rule(np.random.default_rng(seed), 2)[0]};")
    rows = list(covering(graph, [5, 7, 0]))
    assert all(accepts(graph, row) for row in rows if len(row) < 10)
    said = Counter(word for row in rows for word in row)
    short = (row for size in range(1, 5) for row in product(range(3), repeat=size))
    for word in {word for row in short if accepts(graph, row) for word in row}:
        assert said[word] >= [5, 7, 0][word]
    assert len(rows) <= 12


@pytest.mark.parametrize(
    ("weight", "value"),
    [("56", 56), (".5", 0.5), ("3.14e3", 3140), ("8f", 8), (" +2.E+1D ", 20), ("1e-300", 1e-300)],
)
def test_every_form_of_weight(weight, value):
    graph = graph_of(f"public <s> = /{weight}/ a | /1e4/ b;")
    assert min(null.weight for null in graph.nulls) == pytest.approx(np.log(value / 1e4))


@pytest.mark.parametrize(
    ("rules", "text", "tags"),
    [
        ("<s> = a <s> {more} | b {last};", "aab", "last more more"),
        ("<s> = (a {1} <s> {2}) {3} | b <s> {4} | c;", "abc", "1 4 2 3"),
        ("<s> = a <t> {s}; <t> = b <s> {t} | c;", "abac", "s t s"),
        ("<s> = <r> c {end}; <r> = a [<r> {r}];", "aaac", "r r end"),
        ("<s> = [a <s> {x}];", "aa", "x x"),
    ],
)
def test_a_tag_on_a_recursion_comes_when_that_has_been_said(rules, text, tags):
    graph = graph_of(f"public {rules}")
    assert graph.tags(path_of(graph, text)) == tags.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("public <s> = a <s> {x};", "never ends"),
        ("public <s> = a <s> {x} b | c;", "only as its last part"),
        ("public <s> = /1e999/ a | /1/ b;", "weight is too large"),
        ("public <s> = a " + " ".join(f"w{n}" for n in range(30)) + " W0;", "'w0', .*, 'w29'; it"),
    ],
)
def test_what_is_refused(text, cause):
    with pytest.raises(GrammarError, match=cause):
        graph_of(text)


@pytest.mark.parametrize(
    ("rule", "text", "offered", "synonyms"),
    [
        ("(a | b) c {go}", "ac", ["ab", "c"], ["ab", "c"]),
        ("(a | b) c", "ac", ["ab", "c"], ["", ""]),
        ("(a a | b b | c {no}) c {go}", "aac", ["a", "a", "c"], ["ab", "a", "c"]),
        ("a c | b c | c a | a b b", "ac", ["ab", "c"], ["", ""]),
        ("(a {1} | b {2} | c {1})+", "ab", ["abc", "abc"], ["ac", "b"]),
    ],
)
def test_the_words_that_could_take_a_words_place(rule, text, offered, synonyms):
    graph = graph_of(f"public <s> = {rule};")
    choices = list(Rivals(graph).along(path_of(graph, text)))
    spelled = [["".join(sorted("abc"[w] for w in own)) for own in one] for one in choices]
    assert spelled == list(map(list, zip(offered, synonyms, strict=True)))


@needs_espeak
def test_a_grammar_alone_gives_a_model(cli, tmp_path):
    folder, grammar = tmp_path / "words", tmp_path / "code.gram"
    grammar.write_text("public <s> = (Four | seven) two (one | nine) | seven to four;")
    assert "Added" in cli("synthesize", folder, "--grammar", grammar, "--takes", 6)[1]
    assert asr.synthesize(folder, takes=6, grammar=grammar) == []
    with serving(folder) as client:
        assert trained(client)["error"] is None
        assert client.get("/status").json()["model"]["up_to_date"]
    model = asr.load(folder / "model.asr")
    assert set(model.words) == {"Four", "seven", "two", "to", "one", "nine"}
    assert min(model.summary.takes) >= 6
    assert model.summary.synthesized == sum(model.summary.takes)
    texts = {"429": "Four two nine", "721": "seven two one", "428": None, "586": None}
    assert {d: model.recognize(spoken(d, 0.02), 8000, grammar=grammar).text for d in texts} == texts


@needs_espeak
@pytest.mark.xfail(reason='"five" passes for "nine", and a stressed "to" is doubted', strict=True)
@pytest.mark.parametrize(("digits", "text"), [("425", None), ("724", "seven to four")])
def test_a_typed_sentence_with_a_near_word_or_a_homophone(tmp_path, digits, text):
    grammar = asr.Grammar("public <s> = (four | seven) two (one | nine) | seven to four;")
    asr.synthesize(tmp_path, takes=6, grammar=grammar)
    assert asr.train(tmp_path).recognize(spoken(digits, 0.02), 8000, grammar=grammar).text == text


@needs_espeak
def test_words_that_always_come_together_are_parted_in_the_right_place(tmp_path):
    asr.synthesize(tmp_path, takes=6, grammar=asr.Grammar("public <s> = (ten | six) cappuccinos;"))
    model = asr.train(tmp_path)
    frames = dict(zip(model.words, model.model.hmms.topology.lengths, strict=True))
    assert frames["cappuccinos"] > 1.6 * max(frames["ten"], frames["six"])


@needs_espeak
def test_real_takes_phrases_and_a_second_grammar_add_to_the_sentences(tmp_path):
    (tmp_path / "two nine").mkdir()
    soundfile.write(tmp_path / "two nine/take01.wav", spoken("29", 0.1), 8000)
    first = asr.synthesize(tmp_path, takes=2, grammar=asr.Grammar("public <s> = two (nine | one);"))
    asr.synthesize(tmp_path, takes=2, grammar=asr.Grammar("public <s> = one two nine four;"))
    assert all(path.exists() for path in first)
    texts = {one.labels for one in read_corpus(tmp_path).utterances}
    alone = {("two nine",), ("one",), ("two",), ("nine",), ("four",)}
    assert texts == alone | {("two", "nine"), ("two", "one"), ("one", "two nine", "four")}
    asr.synthesize(tmp_path, language="fr", takes=1, grammar=asr.Grammar("public <s> = un deux;"))
    texts = {one.labels for one in read_corpus(tmp_path).utterances}
    assert texts == {("two nine",), ("un", "deux"), ("un",), ("deux",)}
    soundfile.write(tmp_path / "_sentences_/mine.wav", *clip(1))
    with pytest.raises(CorpusError, match=r"mine\.wav: it does not say which sentence"):
        read_corpus(tmp_path)


@needs_espeak
def test_nothing_is_written_for_a_grammar_that_cannot_be_said(cli, tmp_path):
    for text, cause in [("public <s> = one привет;", "cannot read"), ("public <s> = (;", "line 1")]:
        (tmp_path / "g.gram").write_text(text, "utf-8")
        assert cause in cli("synthesize", tmp_path / "w", "go", "--grammar", tmp_path / "g.gram")[2]
    assert "nothing to synthesize" in cli("synthesize", tmp_path / "w")[2]
    assert not (tmp_path / "w").exists()
