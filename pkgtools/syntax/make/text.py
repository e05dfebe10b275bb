"""Cutting and joining Values by the word, as make does."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from pkgtools.core.values import HOLE, Fragment, Span, Text, Unknown, Value

# Stands for one UnknownNumber in `Source.text`, as HOLE does for any other Unknown.
NUMBER = "\ue001"
SPACE = " \t\n\r\f\v"
EMPTY = Value()
WORD = re.compile(r"\S+", re.ASCII)

_BLANK = Text(" ")


class UnknownNumber(Unknown):
    """Unknown digits. Unlike other unknown text, they can neither vanish nor split a word."""

    __slots__ = ()


def unknown_number(reason: str, span: Span | None = None) -> Value:
    return Value((UnknownNumber(reason, span),))


def computed(text: str, span: Span | None) -> Value:
    """Text that was worked out at `span`, and is not written there."""
    return Value.of(text, span and span._replace(end=span.start))


def _shown(fragment: Fragment) -> str:
    if isinstance(fragment, Text):
        return fragment.text
    return NUMBER if isinstance(fragment, UnknownNumber) else HOLE


def mask(value: Value) -> str:
    return "".join(map(_shown, value.fragments))


class Source:
    """A Value that is cheap to cut many times."""

    __slots__ = ("_fragments", "_starts", "text")

    def __init__(self, value: Value) -> None:
        self._fragments = value.fragments
        pieces = list(map(_shown, value.fragments))
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self.text = "".join(pieces)

    def cut(self, start: int, end: int | None = None) -> Value:
        end = len(self.text) if end is None else min(end, len(self.text))
        kept: list[Fragment] = []
        index = bisect_right(self._starts, start) - 1
        while start < end and self._starts[index] < end:
            fragment, offset = self._fragments[index], self._starts[index]
            index += 1
            if isinstance(fragment, Text) and (start > offset or end < self._starts[index]):
                fragment = _part(fragment, max(start - offset, 0), min(end, self._starts[index]) - offset)
            kept.append(fragment)
        return Value(tuple(kept))

    def stripped(self, start: int = 0, end: int | None = None) -> Value:
        part = self.text[start:end]
        return self.cut(start + len(part) - len(part.lstrip(SPACE)), start + len(part.rstrip(SPACE)))

    def span(self, start: int, end: int) -> Span | None:
        return extent(self.cut(start, end))


def _part(fragment: Text, low: int, high: int) -> Text:
    # Unlike Value.slice this counts no lines: `file_value` gives each line a fragment of its own.
    text, span = fragment
    if span and span.end - span.start == len(text):
        span = Span(span.file, span.line, span.start + low, span.start + high)
    return Text(text[low:high], span)


def file_value(text: str, file: str) -> Value:
    """A file's text, one fragment a line."""
    text = text.replace(HOLE, "\ufffd").replace(NUMBER, "\ufffd")
    fragments = []
    for number, line in enumerate(re.finditer(r"[^\n]*\n|[^\n]+", text), 1):
        fragments.append(Text(line[0], Span(file, number, *line.span())))
    return Value(tuple(fragments))


def extent(value: Value) -> Span | None:
    """From where a value begins to where it ends, if that is further on in the same file."""
    first = value.span
    last = next((fragment.span for fragment in reversed(value.fragments) if fragment.span), None)
    if first and last and last.file == first.file and last.end > first.end:
        return Span(first.file, first.line, first.start, last.end)
    return first


def strip(value: Value) -> Value:
    return Source(value).stripped()


def words(value: Value) -> list[Value]:
    source = Source(value)
    return [source.cut(*word.span()) for word in WORD.finditer(source.text)]


def join_words(values: Iterable[Value]) -> Value:
    fragments: list[Fragment] = []
    for value in values:
        fragments += (_BLANK, *value.fragments)
    return Value(tuple(fragments[1:]))


def doubt(*values: Value) -> Value | None:
    """The first unknown fragment of these values, as the unknown result of working on them."""
    for value in values:
        if unknown := value.first_unknown:
            return Value.unknown(*unknown)
    return None


def is_empty(value: Value) -> bool | None:
    text = mask(value)
    return None if text and not text.strip(HOLE + SPACE) and HOLE in text else not text


def are_equal(left: Value, right: Value) -> bool | None:
    one, other = mask(left), mask(right)
    if not doubt(left, right):
        return one == other
    return None if could_be(one, other) else False


def could_be(one: str, other: str) -> bool:
    """Whether two masked texts may turn out the same. Spaces do not count: unknown words bring their own."""
    first, second = (re.split(f"[{HOLE}{NUMBER}]", "".join(text.split())) for text in (one, other))
    if len(first) == 1:
        first, second = second, first
    if len(first) == 1:
        return first == second
    if len(second) == 1:
        known = second[0]
        room = len(known) >= sum(map(len, first)) + (one + other).count(NUMBER)
        ends = known.startswith(first[0]) and known.endswith(first[-1])
        return room and ends and all(piece in known for piece in first)
    heads = first[0].startswith(second[0]) or second[0].startswith(first[0])
    return heads and (first[-1].endswith(second[-1]) or second[-1].endswith(first[-1]))
