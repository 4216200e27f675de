"""Text to postfix nodes, by the shunting-yard algorithm."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

from sapwood.language.nodes import MAX_SIZE, Node, Variable
from sapwood.language.operators import OPERATORS, SPELLINGS, Operator
from sapwood.language.printer import WORD
from sapwood.language.readings import DATE_PARTS, Label, Reading
from sapwood.language.writing import INFIX, Binding

MAX_LENGTH = 100 * MAX_SIZE
"""The most characters in a formula's text."""
_MAX_TOKENS = 12 * MAX_SIZE  # a filled date, with its brackets and commas, is the longest node
_MAX_OPEN = 2 * MAX_SIZE  # an operator that waits, and a bracket, for each node
_QUOTED_CONTEXT = 20  # characters of the text that an error message shows

TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<call>{WORD.pattern}+)\s*+\("
    rf"|(?P<word>{WORD.pattern})"
    r"|`(?P<quoted>(?:[^`]++|``)*+)`"
    r'|(?P<label>"(?:[^"\\]++|\\.)*+")'
    r"|(?P<symbol>\*\*|[<>=]=|\S)"
    r"|\s+"
)
READING_CALLS = ("by", "fill", "missing", *DATE_PARTS)


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Waiting(NamedTuple):
    """An operator whose last operand is still being read."""

    operator: Operator
    binding: int


@dataclass
class _Bracket:
    """An open bracket: a plain one, or that of a call."""

    token: _Token
    operator: Operator | None = None
    arguments: int = 1


def read(text: str, operators: Iterable[Operator] = (), typed: str | None = None) -> list[Node]:
    """Return the nodes that `text` spells. It may call the built-in operators and `operators`.

    If `text` was made from what a user `typed`, with nothing moved, errors quote that.
    """
    if not isinstance(text, str):
        raise TypeError(f"A formula is parsed from text, not from {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    return _Parser(text, operators, typed or text).run()


class _Parser:
    def __init__(self, text: str, operators: Iterable[Operator], typed: str) -> None:
        self.text, self.typed = text, typed
        self.functions = SPELLINGS | {operator.name: operator for operator in operators}
        self.nodes: list[Node] = []
        self.stack: list[_Waiting | _Bracket] = []
        self.bare_number = False  # the last node is a number, with no sign or bracket around it
        self.stream = self.tokens()

    def run(self) -> list[Node]:
        wants_value = True
        for token in self.stream:
            wants_value = self.before_value(token) if wants_value else self.after_value(token)
        return self.nodes

    def tokens(self) -> Iterator[_Token]:
        matches = (match for match in TOKEN.finditer(self.text) if match.lastgroup)
        for count, match in enumerate(matches):
            if count > _MAX_TOKENS or len(self.nodes) > MAX_SIZE or len(self.stack) > _MAX_OPEN:
                raise ValueError(f"The formula is too long: the limit is {MAX_SIZE:,} nodes.")
            kind = str(match.lastgroup)
            yield _Token(match[kind] if kind == "symbol" else kind, match[kind], match.start())
        yield _Token("end", "", len(self.text))

    def before_value(self, token: _Token) -> bool:
        """Take a token where a value must start. Return whether one is still wanted."""
        match token.kind:
            case "number" | "word" | "quoted":
                self.nodes.append(self.leaf(token))
                self.bare_number = isinstance(self.nodes[-1], float)
                return False
            case "call" if token.text in READING_CALLS and token.text not in self.functions:
                self.nodes.append(self.reading(token))
                self.bare_number = False
                return False
            case "call":
                if token.text not in self.functions:
                    self.fail(
                        token,
                        f"unknown operator {token.text[:_QUOTED_CONTEXT]!r}. Pass yours in "
                        f"operators=, or choose from: {', '.join(OPERATORS)}",
                    )
                self.stack.append(_Bracket(token, self.functions[token.text]))
            case "(":
                self.stack.append(_Bracket(token))
            case "-":
                self.stack.append(_Waiting(OPERATORS["neg"], Binding.SIGN))
            case "+":
                pass
            case "`":
                self.fail(token, "this backtick is never closed")
            case _:
                self.fail(token, "expected a number, a name or '('")
        return True

    def after_value(self, token: _Token) -> bool:
        """Take a token that follows a value. Return whether another value is wanted."""
        if token.kind in (",", ")", "end"):
            self.reduce(Binding.COMPARISON)
            self.close(token)
            return token.kind == ","
        if token.kind == "==":
            return self.category(token)
        if token.kind not in SPELLINGS:
            self.fail(
                token,
                "expected one of + - * / ^ < >. A name with spaces or symbols goes in `backticks`",
            )
        operator = SPELLINGS[token.kind]
        binding = INFIX[operator.name]
        self.reduce(binding + 1 if binding in (Binding.POWER, Binding.COMPARISON) else binding)
        top = self.stack[-1] if self.stack else None
        if isinstance(top, _Waiting) and top.binding == binding == Binding.COMPARISON:
            self.fail(token, "comparisons do not chain. Write (a < b)*(b < c)")
        self.stack.append(_Waiting(operator, binding))
        return True

    def category(self, token: _Token) -> bool:
        """Read the rest of `column == "label"`, and the token that must end it."""
        column = self.nodes[-1]
        if not isinstance(column, Variable) or (
            self.stack and isinstance(self.stack[-1], _Waiting)
        ):
            self.fail(token, 'only a column stands before ==. Write x*(column == "label")')
        self.nodes[-1] = Reading(column.name, "equals", self.literal())
        if (after := next(self.stream)).kind not in (",", ")", "end"):
            self.fail(after, 'a test goes in brackets. Write (column == "label")*x')
        return self.after_value(after)

    def reading(self, call: _Token) -> Reading:
        """Read the rest of a call such as `missing(x)` or `fill(month(date), 6)`."""
        token = next(self.stream)
        inner = None
        if call.text == "fill" and token.kind == "call" and token.text in DATE_PARTS:
            inner = self.reading(token)
        elif token.kind not in ("word", "quoted") or isinstance(self.leaf(token), float):
            self.fail(token, f"{call.text} takes the name of a column")
        argument = None
        if call.text in ("fill", "days"):
            self.expect(",")
            argument = self.literal()
        constants = self.constants() if call.text == "by" else ()
        if not constants:
            self.expect(")")
        name = token.text.replace("``", "`")
        if call.text == "fill" and not isinstance(argument, float):
            self.fail(call, "an empty cell is filled with a number")
        try:
            if call.text != "fill":
                return Reading(name, call.text, argument, constants=constants)
            assert isinstance(argument, float)
            return replace(inner, fill=argument) if inner else Reading(name, fill=argument)
        except ValueError as error:
            self.fail(call, str(error).rstrip("."))

    def constants(self) -> tuple[tuple[Label, float], ...]:
        """Read the rest of `by(column, "a": 1.5, "b": 2)`."""
        pairs = []
        while (token := next(self.stream)).kind == ",":
            label = self.literal()
            self.expect(":")
            if not isinstance(value := self.literal(), float):
                self.fail(token, "a label is given a number")
            pairs.append((label, value))
        if token.kind != ")" or not pairs:
            self.fail(token, 'expected a label and its value, as in by(run, "a": 1.5)')
        return tuple(pairs)

    def literal(self) -> str | float:
        token, sign = next(self.stream), 1.0
        if token.kind == "label":
            try:
                return str(json.loads(token.text, strict=False))
            except ValueError:
                self.fail(token, "a backslash in a label is written twice")
        if token.kind == "-":
            token, sign = next(self.stream), -1.0
        if token.kind != "number" or not isinstance(value := self.leaf(token), float):
            self.fail(token, 'expected a number, or a "label" in double quotes')
        return sign * value

    def expect(self, kind: str) -> None:
        if (token := next(self.stream)).kind != kind:
            self.fail(token, f"expected {kind!r}")

    def leaf(self, token: _Token) -> Node:
        if token.kind == "quoted":
            return Variable(token.text.replace("``", "`"))
        if token.kind == "number":
            if math.isinf(value := float(token.text)):
                self.fail(token, "this number is too large for float64")
            return value
        if not token.text.isidentifier():
            self.fail(token, "a name with such characters goes in `backticks`")
        return math.pi if token.text == "pi" else Variable(token.text)

    def reduce(self, binding: int) -> None:
        """Apply the waiting operators that bind at least as tightly as `binding`."""
        while self.stack and isinstance(top := self.stack[-1], _Waiting) and top.binding >= binding:
            self.stack.pop()
            last = self.nodes[-1]
            if top.operator.name == "neg" and self.bare_number and isinstance(last, float):
                self.nodes[-1] = -last
            elif top.operator.name == "pow" and last == 2.0:
                self.nodes[-1] = OPERATORS["square"]
            else:
                self.nodes.append(top.operator)
            self.bare_number = False

    def close(self, token: _Token) -> None:
        """End an argument, a bracket or the whole text."""
        self.bare_number = False
        bracket = self.stack[-1] if self.stack else None
        if not isinstance(bracket, _Bracket):
            if token.kind != "end":
                self.fail(token, f"{token.text!r} is outside any bracket")
        elif token.kind == "end":
            self.fail(bracket.token, "this bracket is never closed")
        elif token.kind == ",":
            if bracket.operator is None:
                self.fail(token, "commas only separate arguments. Decimals take a point")
            bracket.arguments += 1
        else:
            self.stack.pop()
            if operator := bracket.operator:
                if bracket.arguments != operator.arity:
                    self.fail(bracket.token, operator.wrong_count(bracket.arguments))
                self.nodes.append(operator)

    def fail(self, token: _Token, problem: str) -> NoReturn:
        ahead = self.typed[token.position : token.position + _QUOTED_CONTEXT]
        place = f"character {token.position + 1} ({ahead!r})" if ahead else "its end"
        raise ValueError(f"Cannot read the formula at {place}: {problem}.")
