"""Finding the $(references) and $(function calls) in make's text."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from pkgtools.core.values import HOLE, Value
from pkgtools.syntax.make.text import Source

_CLOSERS = {"(": ")", "{": "}"}
_BRACKETS = {"(": re.compile(r"[(),]"), "{": re.compile(r"[{},]")}
_FUNCTION = re.compile(r"([a-z-]+)\s+", re.ASCII)


class Reference(NamedTuple):
    """A variable's name, or a function's arguments; neither is expanded yet."""

    whole: Value
    function: str
    arguments: tuple[Value, ...]


class Unterminated(NamedTuple):
    whole: Value


def closing(text: str, opening: int) -> tuple[int, list[int]]:
    """The bracket that closes the one at `opening` (-1 if none), and the commas directly between them."""
    depth = 0
    commas: list[int] = []
    for match in _BRACKETS[text[opening]].finditer(text, opening):
        if match[0] != ",":
            depth += 1 if match[0] == text[opening] else -1
            if not depth:
                return match.start(), commas
        elif depth == 1:
            commas.append(match.start())
    return -1, commas


def outside_references(text: str, sought: re.Pattern[str], start: int = 0) -> Iterator[re.Match[str]]:
    """The matches that are not inside a reference. `sought` must also match `$` with its next character."""
    while match := sought.search(text, start):
        start = match.end()
        if match[0][0] != "$":
            yield match
        elif match[0][1:] in _CLOSERS:
            start = closing(text, start - 1)[0] + 1 or len(text)


def parse(value: Value, functions: Container[str]) -> list[Value | Reference | Unterminated]:
    source = Source(value)
    text = source.text
    parts: list[Value | Reference | Unterminated] = []
    done = 0
    while 0 <= (dollar := text.find("$", done)) < len(text) - 1:
        parts.append(source.cut(done, dollar))
        following, done = text[dollar + 1], dollar + 2
        if following in ("$", HOLE):
            parts.append(source.cut(dollar + 1, done))
        elif following not in _CLOSERS:
            parts.append(Reference(source.cut(dollar, done), "", (source.cut(dollar + 1, done),)))
        elif found := _bracketed(source, dollar, functions):
            reference, done = found
            parts.append(reference)
        else:
            return [*parts, Unterminated(source.cut(dollar))]
    return [*parts, source.cut(done)]


def _bracketed(source: Source, dollar: int, functions: Container[str]) -> tuple[Reference, int] | None:
    text, start = source.text, dollar + 2
    call = _FUNCTION.match(text, start)
    if call and call[1] in functions:
        end, commas = closing(text, dollar + 1)
        bounds = zip([call.end(), *(comma + 1 for comma in commas)], [*commas, end], strict=True)
        function, arguments = call[1], tuple(source.cut(*bound) for bound in bounds)
    else:
        # Make counts brackets in a name only if it holds another reference.
        end = text.find(_CLOSERS[text[dollar + 1]], start)
        if "$" in text[start:end]:
            end = closing(text, dollar + 1)[0]
        function, arguments = "", (source.cut(start, end),)
    return (Reference(source.cut(dollar, end + 1), function, arguments), end + 1) if end >= 0 else None
