"""A JSGF grammar becomes a graph of words."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import Any, NoReturn

import lark

from asr.decoding.graph import MAX_ARCS, START, Graph, NullArc, WordArc
from asr.errors import GrammarError
from asr.text import Lexicon, listing

_END = 1  # the final node
_MAX_STEPS = 5 * MAX_ARCS  # of expansion, since rules without words can multiply too
_SYNTAX = r"""
    start: _HEADER? ("grammar" WORD ";")? (rule | import)*
    import: "import" NAME ";"
    rule: [PUBLIC] NAME "=" choice ";"
    choice: row ("|" row)*
    row: [WEIGHT] _item+
    _item: WORD | QUOTED | NAME | "(" choice ")" | optional | repeated | tagged
    optional: "[" choice "]"
    repeated: _item REPEAT
    tagged: _item TAG

    _HEADER: /#JSGF[^;\n]*;/
    PUBLIC: "public"
    REPEAT: "*" | "+"
    NAME: /<[^<>\n]+>/
    WEIGHT: /\/\s*([0-9]+\.?[0-9]*|\.[0-9]+)([eE]-?[0-9]{1,2})?\s*\//
    TAG: /\{(\\.|[^\\}])*\}/
    QUOTED: /"(\\.|[^\\"\n])*"/
    WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
    %ignore /\s+/ | /\/\/[^\n]*/ | /\/\*[\s\S]*?\*\//
"""
_TERMINALS = {
    "NAME": "a <rule>",
    "WORD": "a word",
    "SEMICOLON": "';'",
    "EQUAL": "'='",
    "RPAR": "')'",
    "RSQB": "']'",
}


def parse_jsgf(
    text: str, name: str, words: Sequence[str], lexicon: Lexicon, weight_scale: float
) -> Graph:
    """The rows of `words` that any public rule allows, as the `lexicon` spells them.

    A weight counts as its log ratio to the heaviest alternative's, times `weight_scale`.

    Raises:
        GrammarError: With the grammar's `name`, the line and the cause.
    """
    try:
        return _Builder(name, words, lexicon, weight_scale).graph(_parser().parse(text))
    except lark.UnexpectedCharacters as error:
        raise GrammarError(f"{name}, line {error.line}: unexpected '{error.char}'") from None
    except lark.UnexpectedToken as error:
        found = f"'{error.token}'" if error.token else "end of the grammar"
        allowed = error.accepts or error.expected
        wanted = " or ".join(text for kind, text in _TERMINALS.items() if kind in allowed)
        cause = f"unexpected {found}; expected {wanted}"
        raise GrammarError(f"{name}, line {error.line}: {cause}") from None
    except RecursionError:
        raise GrammarError(f"{name}: its rules or brackets are nested too deeply") from None


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_SYNTAX, parser="lalr")


class _Builder:
    """Each part of a rule is laid between two given nodes, and never leads back into the first."""

    def __init__(
        self, name: str, words: Sequence[str], lexicon: Lexicon, weight_scale: float
    ) -> None:
        self._name, self._words, self._weight_scale = name, words, weight_scale
        self._lexicon, self._numbers = lexicon, {word: at for at, word in enumerate(words)}
        self._arcs, self._nulls = list[WordArc](), list[NullArc]()
        self._nodes, self._steps, self._arrivals = 2, 0, Counter[int]()
        self._rules: dict[str, Any] = {}
        self._open: dict[str, tuple[int, int]] = {}  # the nodes of the rules under way
        self._recursive: set[str] = set()

    def graph(self, tree: Any) -> Graph:
        public: list[Any] = []
        part: Any
        for part in (part for part in tree.children if not isinstance(part, str)):
            if part.data == "import":
                self._fail(part.children[0], "imports are not read; copy the rules into this file")
            is_public, name, body = part.children
            if _bare(name) in self._rules:
                self._fail(name, f"the rule {name} is defined twice")
            self._rules[_bare(name)] = body
            public += [name] * bool(is_public)
        if not public:
            raise GrammarError(f"{self._name}: no rule is public")
        for name in public:
            self._lay(name, START, _END)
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
            self._rule(part, source, target)
        else:
            self._row(None, part, source=source, target=target)

    def _rule(self, token: lark.Token, source: int, target: int) -> None:
        name = _bare(token)
        if name == "NULL":
            self._null(source, target)
        elif name in self._open:
            entry, end = self._open[name]
            if end != target:
                self._fail(token, f"unbounded recursion: {token} may recur only as its last part")
            self._null(source, entry)
            self._recursive.add(name)
        elif name in self._rules:
            entry, before = self._node(), self._arrivals[target]
            self._null(source, entry)
            self._open[name] = entry, target
            self._lay(self._rules[name], entry, target)
            del self._open[name]
            if name in self._recursive and self._arrivals[target] == before:
                self._fail(token, f"unbounded recursion: {token} never ends")
        elif name != "VOID":
            self._fail(token, f"the rule {token} is not defined")

    def _choice(self, *rows: Any, source: int, target: int) -> None:
        weights = [float((row.children[0] or "1").strip("/")) for row in rows]
        most = max(weights)
        for row, weight in zip(rows, weights, strict=True):
            entry = source
            if 0 < weight < most:
                entry = self._node()
                self._null(source, entry, self._weight_scale * math.log(weight / most))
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
        self._lay(body, source, end := self._node())
        self._null(end, target, tag=_unquoted(tag).strip())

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
                known = listing(self._words)
                self._fail(pieces[at][1], f"the model has no word '{word}'; it has {known}")
            numbers.append(self._numbers[word])
        return numbers

    def _node(self) -> int:
        self._nodes += 1
        return self._nodes - 1

    def _null(self, source: int, target: int, weight: float = 0.0, tag: str | None = None) -> None:
        self._nulls.append(NullArc(source, target, weight, tag))
        self._arrivals[target] += 1

    def _fail(self, token: lark.Token, cause: str) -> NoReturn:
        raise GrammarError(f"{self._name}, line {token.line}: {cause}")


def _bare(name: str) -> str:
    """Without its brackets, or its grammar's name."""
    return name[1:-1].strip().rpartition(".")[2]


def _unquoted(text: str) -> str:
    """Without its first and last characters, and with its escapes undone."""
    return "\\".join(part.replace("\\", "") for part in text[1:-1].split("\\\\"))
