"""ifeq and its kin. Where a condition is unknown, both branches are read and their variables merged."""

import re

from msgspec import Struct, field

from pkgtools.core.values import Unknown, Value
from pkgtools.syntax.make.expander import Expander
from pkgtools.syntax.make.limits import MAX_DEPTH, refusal
from pkgtools.syntax.make.references import closing
from pkgtools.syntax.make.rules import Rule
from pkgtools.syntax.make.text import SPACE, Source, are_equal, doubt, is_empty, mask
from pkgtools.syntax.make.variables import Changes

DIRECTIVE = re.compile(r"\s*(ifeq|ifneq|ifdef|ifndef|else|endif)(?:\s+|$)")
_QUOTED = re.compile(r"""(["'])(.*?)\1\s*(["'])(.*?)\3""")


class _Open(Struct):
    active: bool
    decided: bool  # a later `else` is not taken
    chained: bool = False  # it began as `else ifeq`, so one endif closes its parent too
    reason: Unknown | None = None
    first_branch: Changes | None = None
    rules: list[Rule] = field(default_factory=list)  # those that a recipe line may belong to


class Conditionals:
    """The conditionals that are open in one file, and the rules that are open with them."""

    def __init__(self, expander: Expander) -> None:
        self._expander = expander
        self._open: list[_Open] = []
        self.rules: list[Rule] = []

    @property
    def active(self) -> bool:
        return not self._open or self._open[-1].active

    def handle(self, line: Source, directive: re.Match[str]) -> None:
        if directive[1].startswith("if"):
            self._begin(line, directive)
        elif not self._open:
            self._expander.stop(Value.of(f"extraneous '{directive[1]}'"), self._expander.span)
        elif directive[1] == "else":
            self._otherwise()
            following = DIRECTIVE.match(line.text, directive.end())
            if following and following[1].startswith("if"):
                self._begin(line, following).chained = True
        else:
            while self._end().chained:
                pass

    def finish(self) -> None:
        unclosed = bool(self._open)
        while self._open:
            self._end()
        if unclosed:
            self._expander.stop(Value.of("missing 'endif'"), self._expander.span)

    def _begin(self, line: Source, directive: re.Match[str]) -> _Open:
        if len(self._open) >= 10 * MAX_DEPTH:
            message = f"conditionals nest deeper than the limit of {10 * MAX_DEPTH}"
            raise refusal(self._expander.span, message, "look for a missing endif")
        if not self.active:
            opened = _Open(active=False, decided=True)
        elif isinstance(holds := self._holds(line, directive), Value):
            reason = Unknown(*(holds.first_unknown or ("an unknown condition", self._expander.span)))
            opened = _Open(active=True, decided=False, reason=reason, rules=self.rules)
            self._expander.doubts += 1
            self._expander.variables.begin()
        else:
            taken = holds != directive[1].startswith("ifn")
            opened = _Open(active=taken, decided=taken)
        self._open.append(opened)
        return opened

    def _otherwise(self) -> None:
        top = self._open[-1]
        top.active, top.decided = not top.decided, True
        if top.reason and top.first_branch is None:
            top.first_branch = self._expander.variables.roll_back()
            self._expander.variables.begin()
            self.rules, top.rules = top.rules, self.rules

    def _end(self) -> _Open:
        top = self._open.pop()
        if top.reason:
            variables = self._expander.variables
            variables.merge(top.first_branch or {}, variables.roll_back(), top.reason)
            self._expander.doubts -= 1
            self.rules = list(dict.fromkeys(top.rules + self.rules))
        return top

    def _holds(self, line: Source, directive: re.Match[str]) -> bool | Value:
        """Whether the two sides are equal, or the variable defined; else the reason for not knowing."""
        expand = self._expander.expand
        if directive[1].endswith("def"):
            name = expand(line.cut(directive.end()))
            definition = self._expander.lookup(mask(name).strip(SPACE))
            if name.first_unknown or definition is None:
                return doubt(name) or False
            written = definition.written
            return written if is_empty(written) is None else bool(written.fragments)
        sides = _sides(line, directive.end())
        if sides is None:
            self._expander.stop(Value.of("invalid syntax in conditional"), self._expander.span)
            return Value.unknown("this condition cannot be read", self._expander.span)
        left, right = map(expand, sides)
        equal = are_equal(left, right)
        return left + right if equal is None else equal


def _sides(line: Source, start: int) -> tuple[Value, Value] | None:
    text = line.text
    if quoted := _QUOTED.match(text, start):
        return line.cut(*quoted.span(2)), line.cut(*quoted.span(4))
    end, commas = closing(text, start) if text.startswith("(", start) else (-1, [])
    if end < 0 or not commas:
        return None
    left_end = len(text[: commas[0]].rstrip(" \t"))
    right_start = end - len(text[commas[0] + 1 : end].lstrip(SPACE))
    return line.cut(start + 1, left_end), line.cut(right_start, end)
