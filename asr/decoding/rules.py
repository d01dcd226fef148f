"""The rules of a JSGF grammar and of those that it imports, and which of them a name stands for."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import lark

from asr.decoding.grammar import Grammar
from asr.util.errors import GrammarError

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
    WEIGHT: /\/\s*\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[fFdD]?\s*\//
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
_GRAMMAR_NAME = re.compile(r"[\w$-]+(\.[\w$-]+)*")  # so that it cannot lead out of the folder


class Rule(NamedTuple):
    scope: Rules  # in which the names in its body are looked up
    name: str


class Rules:
    """One grammar's. `loaded` holds the files read so far, which may import one another.

    Raises:
        GrammarError: With the name of the grammar that is at fault, the line and the cause.
    """

    def __init__(self, grammar: Grammar, loaded: dict[Path, Rules] | None = None) -> None:
        self.grammar, self.loaded = grammar, {} if loaded is None else loaded
        self.bodies: dict[str, Any] = {}
        self.public: dict[str, lark.Token] = {}
        self._declared, imports = "", []
        for part in _parse(grammar).children:
            if isinstance(part, str):
                self._declared = str(part)
            elif part.data == "import":
                imports += part.children
            else:
                self._define(*part.children)
        if grammar.path:
            self.loaded[grammar.path] = self
        self._imported: dict[str, set[Rule]] = {}  # by simple name
        for token in imports:
            for rule in self._import(token):
                self._imported.setdefault(rule.name, set()).add(rule)

    def find(self, token: lark.Token) -> Rule:
        """A local rule comes before an imported one. A grammar's full name needs no import."""
        qualifier, name = split_name(token)
        local = not qualifier or self._is_called(qualifier)
        if local and name in self.bodies:
            return Rule(self, name)
        found = [
            rule
            for rule in self._imported.get(name, ())
            if not qualifier or rule.scope._is_called(qualifier)
        ]
        found = [rule for rule in found if rule.scope._name == qualifier] or found
        if len(found) > 1:
            choices = " or ".join(sorted(f"<{rule.scope._name}.{name}>" for rule in found))
            self.fail(token, f"the rule {token} is ambiguous; write {choices}")
        if local and not found:
            self.fail(token, f"the rule {token} is not defined")
        return found[0] if found else self._public(token, self._load(token, qualifier), name)

    def fail(self, token: lark.Token, cause: str) -> NoReturn:
        raise GrammarError(f"{self.grammar.name}, line {token.line}: {cause}")

    @property
    def _name(self) -> str:
        return self._declared or (self.grammar.path.stem if self.grammar.path else "")

    def _is_called(self, name: str) -> bool:
        """With its package, or without."""
        return name in (self._name, self._name.rpartition(".")[2])

    def _define(self, is_public: lark.Token | None, token: lark.Token, body: Any) -> None:
        if (name := split_name(token)[1]) in self.bodies:
            self.fail(token, f"the rule {token} is defined twice")
        self.bodies[name] = body
        if is_public:
            self.public[name] = token

    def _import(self, token: lark.Token) -> Iterator[Rule]:
        qualifier, name = split_name(token)
        if not qualifier:
            self.fail(token, f"an import names a grammar and its rule, as in <{name}.*>")
        scope = self._load(token, qualifier)
        return (
            self._public(token, scope, one) for one in (scope.public if name == "*" else [name])
        )

    def _public(self, token: lark.Token, scope: Rules, name: str) -> Rule:
        if name not in scope.public:
            self.fail(token, f"{scope.grammar.name} has no public rule <{name}>")
        return Rule(scope, name)

    def _load(self, token: lark.Token, name: str) -> Rules:
        """A package is a folder beside the first grammar; or else the file is beside this one."""
        if self.grammar.path is None:
            self.fail(token, f"{token} is in another grammar, and only a file can have imports")
        if not _GRAMMAR_NAME.fullmatch(name):
            self.fail(token, f"'{name}' is not the name of a grammar")
        *package, file = f"{name.replace('.', '/')}.gram".split("/")
        paths = [next(iter(self.loaded)).parent.joinpath(*package, file)] if package else []
        paths.append(self.grammar.path.with_name(file))
        if (path := next(filter(os.path.isfile, paths), None)) is None:
            self.fail(token, f"{token} needs the file {' or '.join(map(str, paths))}")
        scope = self.loaded.get(path) or Rules(Grammar(path), self.loaded)
        if scope._declared and not scope._is_called(name):
            self.fail(token, f"{path} holds the grammar {scope._declared}, not {name}")
        return scope


def split_name(token: str) -> tuple[str, str]:
    """The name of a rule's grammar, which may be empty, and its own."""
    qualifier, _, name = token[1:-1].strip().rpartition(".")
    return qualifier, name


def _parse(grammar: Grammar) -> Any:
    try:
        return _parser().parse(grammar.text)
    except lark.UnexpectedCharacters as error:
        line, cause = error.line, f"unexpected '{error.char}'"
    except lark.UnexpectedToken as error:
        found = f"'{error.token}'" if error.token else "end of the grammar"
        allowed = error.accepts or error.expected
        wanted = " or ".join(text for kind, text in _TERMINALS.items() if kind in allowed)
        line, cause = error.line, f"unexpected {found}; expected {wanted}"
    raise GrammarError(f"{grammar.name}, line {line}: {cause}")


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_SYNTAX, parser="lalr")
