"""Expanding references, and the functions that need more than their arguments."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.findings import Unchecked
from pkgtools.core.values import HOLE, Fragment, Span, Text, Unknown, Value
from pkgtools.syntax.make import references
from pkgtools.syntax.make.files import FILE_FUNCTIONS
from pkgtools.syntax.make.functions import TEXT_FUNCTIONS, substitution_reference
from pkgtools.syntax.make.host import Host
from pkgtools.syntax.make.limits import MAX_DEPTH, Budget, refusal
from pkgtools.syntax.make.references import Reference, Unterminated
from pkgtools.syntax.make.text import (
    EMPTY,
    SPACE,
    Source,
    computed,
    doubt,
    extent,
    is_empty,
    join_words,
    mask,
    strip,
    words,
)
from pkgtools.syntax.make.variables import AUTOMATIC, SIMPLE, UNDEFINED, Changes, Definition, Variables

Arguments = Sequence[Value]

_WORD_ENDS = SPACE + "\"';)"


class SelfReference(PkgtoolsError):
    """A variable's value needs that same value."""


class Stop(NamedTuple):
    """Where make would give up, as at $(error)."""

    message: Value
    span: Span
    certain: bool


class Expander:
    def __init__(self, variables: Variables, host: Host, evaluate: Callable[[Value], None]) -> None:
        self.variables = variables
        self.host = host
        self.budget = Budget()
        self.span = Span("", 0)  # the statement being worked on
        self.scope: Mapping[str, Definition] = {}  # a target's own variables
        self.doubts = 0  # how many unknown conditions the current text stands under
        self.stops: list[Stop] = []
        self.unchecked: list[Unchecked] = []
        self._evaluate = evaluate
        self._bound: Mapping[str, Definition] = {}  # by call, foreach and let
        self._active: dict[str, int] = {}  # the variables being expanded, and the doubts at their start
        self._depth = 0
        self._parsed: dict[Value, list[Value | Reference | Unterminated]] = {}

    def lookup(self, name: str) -> Definition | None:
        return self._bound.get(name) or self.scope.get(name) or self.variables.get(name)

    def is_expanding(self, name: str) -> bool:
        return name in self._active

    def stop(self, message: Value, span: Span) -> None:
        self.stops.append(Stop(message, span, certain=not self.doubts))

    def expand(self, value: Value) -> Value:
        parts = self._parsed.get(value)
        if parts is None:
            self.budget.spend(self.span, characters=4 * len(mask(value)))
            parts = self._parsed[value] = references.parse(value, _FUNCTION_NAMES)
        fragments: list[Fragment] = []
        loose_end = False
        for part in parts:
            added = (part if isinstance(part, Value) else self._reference(part)).fragments
            if loose_end and added and mask(Value(added[:1]))[0] not in _WORD_ENDS:
                # If the unknown words turn out to be none, this text joins the word before them.
                del fragments[-2]
            if added:
                loose_end = not isinstance(part, Value) and _ends_with_unknown_words(added)
            fragments += added
        self.budget.spend(self.span, 1 + len(parts))
        return Value(tuple(fragments))

    def variable(self, name: str) -> Value:
        definition = self.lookup(name)
        if definition is None:
            return EMPTY
        if name in self._active and "recursive" in definition.flavors:
            if self.doubts > self._active[name]:
                return Value.unknown(f"{name} may refer to itself", definition.span)
            span = definition.span or self.span
            raise SelfReference(
                f"{span.file}:{span.line}: the recursive variable {name} refers to itself",
                hint="assign it with := or +=",
            )
        return self._value(name, definition)

    def value_of(self, definition: Definition) -> Value:
        fragments: list[Fragment] = []
        for link in reversed(list(definition.history())):
            if link.earlier and (fragments or not link.for_target):
                fragments.append(Text(" "))
            fragments += (link.body if link.flavors == SIMPLE else self.expand(link.body)).fragments
        return Value(tuple(fragments))

    def _value(self, name: str, definition: Definition) -> Value:
        outer = self._active
        self._active = {**outer, name: self.doubts}
        try:
            return self.value_of(definition)
        finally:
            self._active = outer

    def branch(self, work: Callable[[], Value]) -> tuple[Value, Changes]:
        """Do what make may or may not do, and take its changes to variables back."""
        self.doubts += 1
        self.variables.begin()
        try:
            result = work()
        finally:
            changes = self.variables.roll_back()
            self.doubts -= 1
        return result, changes

    def either(self, reason: Value, one: Callable[[], Value], other: Callable[[], Value]) -> Value:
        """Expand both sides of a choice that hangs on the unknown `reason`."""
        unknown = Unknown(*(reason.first_unknown or ("an unknown condition", self.span)))
        (first, first_changes), (second, second_changes) = self.branch(one), self.branch(other)
        self.variables.merge(first_changes, second_changes, unknown)
        return first if first.text is not None and first.text == second.text else Value((unknown,))

    def shell(self, command: Value, span: Span) -> Value:
        self.budget.spend(span, 200)
        output = Source(self.host.shell(command, span))
        lines = re.finditer(r"(?:^|(?<=\n)).*", output.text.rstrip("\n"))
        joined = join_words(output.cut(*line.span()) for line in lines)
        return Value(
            tuple(fragment if fragment.span else _placed(fragment, span) for fragment in joined.fragments)
        )

    def _reference(self, reference: Reference | Unterminated) -> Value:
        span = extent(reference.whole) or self.span
        if isinstance(reference, Unterminated):
            self.stop(Value.of("unterminated variable reference"), span)
            return Value.unknown("this reference has no closing bracket", span)
        if self._depth >= MAX_DEPTH:
            message = f"references nest deeper than the limit of {MAX_DEPTH}"
            raise refusal(self.span, message, "look for a function that calls itself without end")
        self._depth += 1
        try:
            if reference.function:
                value = self._function(reference.function, reference.arguments, span)
            else:
                value = self._named(self.expand(reference.arguments[0]))
        finally:
            self._depth -= 1
        self.budget.spend(self.span, 4 + len(value.fragments), sum(len(f[0]) for f in value.fragments))
        if value.fragments and not all(fragment.span for fragment in value.fragments):
            return Value(tuple(f if f.span else _placed(f, span) for f in value.fragments))
        return value

    def _named(self, name: Value) -> Value:
        text = mask(name)
        colon = text.find(":")
        equals = text.find("=", colon)
        if 0 <= colon < equals:
            old, new = name.slice(colon + 1, equals), name.slice(equals + 1)
            definition = self.lookup(text[:colon])
            if definition and definition.for_target and not definition.body.fragments:
                return EMPTY  # make overlooks what a target's empty += adds to
            value = doubt(name.slice(0, colon)) or self.variable(text[:colon])
            self._afford(old, new, value)
            return substitution_reference(old, new, value)
        return doubt(name) or self.variable(text)

    def _function(self, name: str, arguments: Arguments, span: Span) -> Value:
        least, most = _arity(name)
        if len(arguments) < least:
            self.stop(Value.of(f"too few arguments to the function '{name}'"), span)
            return Value.unknown(f"$({name}) has too few arguments", span)
        if most and len(arguments) > most:
            arguments = [*arguments[: most - 1], Value.join(arguments[most - 1 :], ",")]
        if name in _CONTROL:
            return _CONTROL[name][2](self, arguments, span)
        expanded = [self.expand(argument) for argument in arguments]
        if name in FILE_FUNCTIONS:
            return FILE_FUNCTIONS[name](self.host, expanded[0], span)
        self._afford(*expanded, by_character=name == "subst")
        return TEXT_FUNCTIONS[name][1](*expanded)

    def _afford(self, *arguments: Value, by_character: bool = False) -> None:
        """Pay before a text function runs, since each may repeat its other arguments for every word."""
        *others, text = map(mask, arguments)
        repeats = text.count(others[0]) if by_character and others[0] else len(text.split())
        size = sum(map(len, others))
        self.budget.spend(self.span, repeats * (1 + sum(len(a.fragments) for a in arguments[:-1]) // 8))
        self.budget.spend(self.span, characters=repeats * size // 4)

    @contextmanager
    def _binding(self, values: Mapping[str, Value]) -> Iterator[None]:
        outer = self._bound
        self.budget.spend(self.span, 3 + len(outer) // 8)
        self._bound = {**outer, **{name: Definition(v, SIMPLE, AUTOMATIC) for name, v in values.items()}}
        try:
            yield
        finally:
            self._bound = outer

    def _if(self, arguments: Arguments, span: Span) -> Value:
        condition, then, otherwise = (*arguments, EMPTY)[:3]
        condition = self.expand(strip(condition))
        empty = is_empty(condition)
        if empty is None:
            return self.either(condition, lambda: self.expand(then), lambda: self.expand(otherwise))
        return self.expand(otherwise if empty else then)

    def _until(self, arguments: Arguments, ends_at_empty: bool) -> Value:
        """$(and) ends at the first empty argument, $(or) at the first that is not."""
        value = EMPTY
        for index, argument in enumerate(arguments, 1):
            value = self.expand(strip(argument))
            empty = is_empty(value)
            if empty is None and index < len(arguments):
                rest, ended = arguments[index:], EMPTY if ends_at_empty else value
                return self.either(value, lambda: ended, lambda: self._until(rest, ends_at_empty))  # noqa: B023
            if empty is ends_at_empty:
                break
        return value

    def _foreach(self, arguments: Arguments, span: Span) -> Value:
        name = self.expand(arguments[0])
        if unknown := doubt(name):
            return unknown
        results = []
        for word in words(self.expand(arguments[1])):
            with self._binding({mask(name).strip(SPACE): word}):
                if HOLE in mask(word):
                    results.append(self.either(word, lambda: self.expand(arguments[2]), lambda: word))  # noqa: B023
                else:
                    results.append(self.expand(arguments[2]))
        return join_words(results)

    def _let(self, arguments: Arguments, span: Span) -> Value:
        names, values = self.expand(arguments[0]), self.expand(arguments[1])
        if unknown := doubt(names, values):
            return unknown
        source, keys = Source(values), mask(names).split()
        found = [word.span() for word in re.finditer(r"\S+", source.text, re.ASCII)]
        bound = dict.fromkeys(keys, EMPTY)
        for index, (key, (start, end)) in enumerate(zip(keys, found, strict=False), 1):
            bound[key] = source.cut(start, end if index < len(keys) else None)
        with self._binding(bound):
            return self.expand(arguments[2])

    def _call(self, arguments: Arguments, span: Span) -> Value:
        function, *values = (self.expand(argument) for argument in arguments)
        name = mask(function).strip(SPACE)
        if unknown := doubt(function):
            return unknown
        if name in _FUNCTION_NAMES:
            if name in TEXT_FUNCTIONS and len(values) >= _arity(name)[0]:
                self._afford(*values[: _arity(name)[1]], by_character=name == "subst")
                return TEXT_FUNCTIONS[name][1](*values[: _arity(name)[1]])
            return Value.unknown(f"$({name}) is reached through $(call)", span)
        definition = self.lookup(name)
        if definition is None:
            return EMPTY
        if self.doubts > self._active.get(name, self.doubts):
            return Value.unknown(f"{name} calls itself under an unknown condition", span)
        hidden = {key: EMPTY for key in self._bound if key.isdigit()}
        with self._binding(hidden | {str(i): value for i, value in enumerate([strip(function), *values])}):
            return self._value(name, definition)

    def _intcmp(self, arguments: Arguments, span: Span) -> Value:
        sides = [self.expand(argument) for argument in arguments[:2]]
        if not all(re.fullmatch(r"\s*[-+]?[0-9]{1,18}\s*", mask(side)) for side in sides):
            return doubt(*sides) or Value.unknown("$(intcmp) is given something that is no number", span)
        left, right = (int(mask(side)) for side in sides)
        if len(arguments) == 2:
            return computed(str(left), span) if left == right else EMPTY
        less, equal = (*arguments[2:], EMPTY)[:2]
        greater = arguments[4] if len(arguments) > 4 else equal
        return self.expand(less if left < right else equal if left == right else greater)

    def _describe(self, written_name: Value, aspect: str, span: Span) -> Value:
        name = self.expand(written_name)
        if unknown := doubt(name):
            return unknown
        definition = self.lookup(mask(name)) or Definition(EMPTY, UNDEFINED, UNDEFINED)
        if aspect == "value":
            return definition.written
        answers = definition.origins if aspect == "origin" else definition.flavors
        if len(answers) > 1:
            return Value.unknown(f"the {aspect} of {mask(name)} depends on what cannot be evaluated", span)
        return computed(min(answers), span)

    def _eval(self, arguments: Arguments, span: Span) -> Value:
        outer = self.span
        self._depth += 1  # reading statements takes as much of the stack again
        try:
            self._evaluate(self.expand(arguments[0]))
        finally:
            self._depth -= 1
        self.span = outer
        return EMPTY

    def _error(self, arguments: Arguments, span: Span) -> Value:
        self.stop(self.expand(arguments[0]), span)
        return EMPTY

    def _print(self, arguments: Arguments, span: Span) -> Value:
        self.expand(arguments[0])
        return EMPTY


def _ends_with_unknown_words(fragments: tuple[Fragment, ...]) -> bool:
    return isinstance(fragments[-1], Unknown) and mask(Value(fragments[-2:])) == " " + HOLE


def _placed(fragment: Fragment, span: Span) -> Fragment:
    """A fragment from no file, such as a variable of the environment, placed where it is used."""
    return fragment._replace(span=span._replace(end=span.start) if isinstance(fragment, Text) else span)


# The least and the most arguments (0 for any number), and what to do with them unexpanded.
_CONTROL: dict[str, tuple[int, int, Callable[[Expander, Arguments, Span], Value]]] = {
    "if": (2, 3, Expander._if),
    "or": (1, 0, lambda self, arguments, _: self._until(arguments, ends_at_empty=False)),
    "and": (1, 0, lambda self, arguments, _: self._until(arguments, ends_at_empty=True)),
    "foreach": (3, 3, Expander._foreach),
    "let": (3, 3, Expander._let),
    "call": (1, 0, Expander._call),
    "intcmp": (2, 5, Expander._intcmp),
    "value": (1, 1, lambda self, arguments, span: self._describe(arguments[0], "value", span)),
    "origin": (1, 1, lambda self, arguments, span: self._describe(arguments[0], "origin", span)),
    "flavor": (1, 1, lambda self, arguments, span: self._describe(arguments[0], "flavor", span)),
    "eval": (1, 1, Expander._eval),
    "shell": (1, 1, lambda self, arguments, span: self.shell(self.expand(arguments[0]), span)),
    "error": (1, 1, Expander._error),
    "warning": (1, 1, Expander._print),
    "info": (1, 1, Expander._print),
}
_FUNCTION_NAMES = frozenset({*_CONTROL, *TEXT_FUNCTIONS, *FILE_FUNCTIONS})


def _arity(name: str) -> tuple[int, int]:
    if name in _CONTROL:
        return _CONTROL[name][:2]
    count = TEXT_FUNCTIONS[name][0] if name in TEXT_FUNCTIONS else 1
    return count, count
