"""A JSGF grammar becomes a graph of words."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NoReturn

import lark

from asr.decoding.grammar import Grammar
from asr.decoding.graph import MAX_ARCS, START, Graph, NullArc, WordArc
from asr.decoding.rules import Rule, Rules, split_name
from asr.util.errors import GrammarError
from asr.util.text import Lexicon, listing

_END = 1  # the final node
_MAX_STEPS = 5 * MAX_ARCS  # of expansion, since rules without words can multiply too


def parse_jsgf(
    grammar: Grammar, words: Sequence[str], lexicon: Lexicon, weight_scale: float
) -> tuple[Graph, list[Grammar]]:
    """The rows of `words` that any public rule allows, as the `lexicon` spells them; and the
    grammars that were imported, whose own public rules are not active.

    A weight counts as its log ratio to the heaviest alternative's, times `weight_scale`.

    Raises:
        GrammarError: With the grammar's name, the line and the cause.
    """
    builder, graph = _built(grammar, words, lexicon, weight_scale)
    if builder.new_words:
        (scope, token), *_ = builder.new_words.values()
        names = ", ".join(f"'{word}'" for word in builder.new_words)
        noun = "word" if len(builder.new_words) == 1 else "words"
        scope.fail(token, f"the model has no {noun} {names}; it has {listing(words)}")
    rules = builder.rules
    return graph, [other.grammar for other in rules.loaded.values() if other is not rules]


def parse_open(grammar: Grammar, known: Sequence[str]) -> tuple[Graph, list[str]]:
    """With no model: the graph, and its words. Those are the `known` ones, and then all others."""
    builder, graph = _built(grammar, known, Lexicon(known), 1.0)
    return graph, [*known, *builder.new_words]


def _built(
    grammar: Grammar, words: Sequence[str], lexicon: Lexicon, weight_scale: float
) -> tuple[_Builder, Graph]:
    try:
        builder = _Builder(Rules(grammar), words, lexicon, weight_scale)
        return builder, builder.graph()
    except RecursionError:
        raise GrammarError(f"{grammar.name}: its rules or brackets are nested too deeply") from None


class _Builder:
    """Each part of a rule is laid between two given nodes, and never leads back into the first."""

    def __init__(
        self, rules: Rules, words: Sequence[str], lexicon: Lexicon, weight_scale: float
    ) -> None:
        self.rules, self._name, self._weight_scale = rules, rules.grammar.name, weight_scale
        self._lexicon, self._numbers = lexicon, {word: at for at, word in enumerate(words)}
        self.new_words: dict[str, tuple[Rules, lark.Token]] = {}  # each with its first place
        self._new_spellings: dict[str, str] = {}  # by their folded case
        self._arcs, self._nulls = list[WordArc](), list[NullArc]()
        self._nodes, self._steps, self._arrivals = 2, 0, Counter[int]()
        self._scope = rules  # those of the grammar whose rule is being laid
        self._open: dict[Rule, tuple[int, int]] = {}  # the nodes of the rules under way
        self._recursive: set[Rule] = set()
        self._tag_after: dict[int, tuple[str, int]] = {}  # a node's tag, and where that leads

    def graph(self) -> Graph:
        public = list(self._scope.public.values())
        if not public:
            raise GrammarError(f"{self._name}: no rule is public")
        for name, token in self._scope.public.items():
            self._rule(Rule(self._scope, name), token, START, _END)
        graph = Graph(self._nodes, self._arcs, [_END], self._nulls).without_empty_path()
        if not graph.has_path:
            self._fail(public[0], "the grammar allows no words")
        return graph

    def _lay(self, part: Any, source: int, target: int) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS or len(self._arcs) > MAX_ARCS:
            raise GrammarError(
                f"{self._name}: too large; with its rules written out, a grammar may have "
                f"{MAX_ARCS:,} words and {_MAX_STEPS:,} parts"
            )
        if isinstance(part, int):
            self._arcs.append(WordArc(source, target, part))
            self._arrivals[target] += 1
        elif not isinstance(part, lark.Token):
            getattr(self, f"_{part.data}")(*part.children, source=source, target=target)
        elif part.type == "NAME":
            self._reference(part, source, target)
        else:
            self._row(None, part, source=source, target=target)

    def _reference(self, token: lark.Token, source: int, target: int) -> None:
        if (name := split_name(token)[1]) == "NULL":
            self._null(source, target)
        elif name != "VOID":
            self._rule(self._scope.find(token), token, source, target)

    def _rule(self, rule: Rule, token: lark.Token, source: int, target: int) -> None:
        if rule in self._open:
            return self._recur(rule, token, source, target)
        entry, before, outer = self._node(), self._arrivals[target], self._scope
        self._null(source, entry)
        self._open[rule], self._scope = (entry, target), rule.scope
        self._lay(rule.scope.bodies[rule.name], entry, target)
        del self._open[rule]
        self._scope = outer
        if rule in self._recursive and self._arrivals[target] == before:
            self._fail(token, f"unbounded recursion: {token} never ends")

    def _recur(self, rule: Rule, token: lark.Token, source: int, target: int) -> None:
        """Back to the rule's start. Any tags that follow the reference wait for the rule's end."""
        (entry, end), tags = self._open[rule], []
        while target != end and target in self._tag_after:
            tag, target = self._tag_after[target]
            tags.append(tag)
        if target != end:
            self._fail(token, f"unbounded recursion: {token} may recur only as its last part")
        for tag in reversed(tags):
            self._nulls.append(NullArc(source, source := self._node(), 0.0, tag, end))
        self._null(source, entry)
        self._recursive.add(rule)

    def _choice(self, *rows: Any, source: int, target: int) -> None:
        weights = [
            float((row.children[0] or "1").strip("/").strip().rstrip("fFdD")) for row in rows
        ]
        if (most := max(weights)) == math.inf:
            self._fail(rows[weights.index(most)].children[0], "the weight is too large")
        for row, weight in zip(rows, weights, strict=True):
            entry = source
            if 0 < weight < most:
                entry = self._node()
                self._null(source, entry, self._weight_scale * (math.log(weight) - math.log(most)))
            if weight > 0:
                self._lay(row, entry, target)

    def _row(self, _weight: object, *items: Any, source: int, target: int) -> None:
        parts: list[Any] = []
        for spoken, run in groupby(items, lambda x: getattr(x, "type", "") in ("WORD", "QUOTED")):
            parts += (self._spoken if spoken else list)([*run])
        nodes = [source, *(self._node() for _ in parts[1:]), target]
        for part, ends in zip(parts, pairwise(nodes), strict=True):
            self._lay(part, *ends)

    def _optional(self, body: Any, source: int, target: int) -> None:
        self._null(source, target)
        self._lay(body, source, target)

    def _repeated(self, body: Any, sign: str, source: int, target: int) -> None:
        entry, end = self._node(), self._node()
        self._null(source, entry)
        self._lay(body, entry, end)
        self._null(end, entry)
        self._null(entry if sign == "*" else end, target)

    def _tagged(self, body: Any, tag: str, source: int, target: int) -> None:
        end, tag = self._node(), _unquoted(tag).strip()
        self._tag_after[end] = tag, target
        self._lay(body, source, end)
        if self._arrivals[end]:
            self._null(end, target, tag=tag)

    def _spoken(self, tokens: list[lark.Token]) -> list[int]:
        """A word of the model may be a phrase, with or without its quotes."""
        pieces = [
            (piece, token)
            for token in tokens
            for piece in (_unquoted(token) if token.type == "QUOTED" else token).split() or ['""']
        ]
        numbers = []
        for at, word in self._lexicon.words_in([piece for piece, _ in pieces]):
            if word not in self._numbers:
                word = self._new_spellings.setdefault(word.casefold(), word)
                self.new_words.setdefault(word, (self._scope, pieces[at][1]))
                self._numbers.setdefault(word, len(self._numbers))
            numbers.append(self._numbers[word])
        return numbers

    def _node(self) -> int:
        self._nodes += 1
        return self._nodes - 1

    def _null(self, source: int, target: int, weight: float = 0.0, tag: str | None = None) -> None:
        self._nulls.append(NullArc(source, target, weight, tag))
        self._arrivals[target] += 1

    def _fail(self, token: lark.Token, cause: str) -> NoReturn:
        self._scope.fail(token, cause)


def _unquoted(text: str) -> str:
    """Without its first and last characters, and with its escapes undone."""
    return "\\".join(part.replace("\\", "") for part in text[1:-1].split("\\\\"))
