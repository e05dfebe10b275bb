"""Shell text to be parsed, and the way back from an offset in it to a place in a file."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.values import Fragment, Span, Text, Value

NOWHERE = Span("", 0)


class BashSyntaxError(PkgtoolsError):
    def __init__(self, span: Span, problem: str) -> None:
        super().__init__(
            f"{span.file}:{span.line}: syntax error: {problem}", hint="mend it; `bash -n FILE` checks a file"
        )
        self.span = span
        self.problem = problem


class Source:
    """Like `Value.slice`, but in logarithmic time, since a parser asks for every word."""

    def __init__(self, value: Value, fallback: Span = NOWHERE) -> None:
        self.text = value.masked
        self._fragments = value.fragments
        sizes = (len(f.text) if isinstance(f, Text) else 1 for f in value.fragments)
        self._starts = [0, *accumulate(sizes)]
        self._newlines = [match.start() for match in re.finditer("\n", self.text)]
        self._fallback = value.span or fallback

    def fragments(self, start: int, end: int) -> list[Fragment]:
        found: list[Fragment] = []
        index = bisect_right(self._starts, start) - 1
        while start < end:
            fragment, stop = self._fragments[index], min(end, self._starts[index + 1])
            if not isinstance(fragment, Text):
                found.append(fragment)
            elif start < stop:
                found.append(Text(self.text[start:stop], self._within(index, start, stop)))
            start, index = stop, index + 1
        return found

    def span(self, start: int, end: int) -> Span:
        """Where a range was written; only its first piece, if it comes from several places."""
        index = min(bisect_right(self._starts, start), len(self._fragments)) - 1
        if index < 0:
            return self._fallback
        return self._within(index, start, min(end, self._starts[index + 1])) or self._fallback

    def _within(self, index: int, start: int, end: int) -> Span | None:
        fragment, base = self._fragments[index], self._starts[index]
        span = fragment.span
        if span is None:
            return None
        if not isinstance(fragment, Text) or span.end - span.start != len(fragment.text):
            return Span(span.file, span.line, span.start, span.start)
        line = span.line + bisect_left(self._newlines, start) - bisect_left(self._newlines, base)
        return Span(span.file, line, span.start + start - base, span.start + end - base)


def file_value(name: str, text: str) -> Value:
    return Value.of(text, Span(name, 1, 0, len(text)))


def computed(text: str, origin: Span | None) -> Value:
    """Text that no file holds: its span names a line, and is empty so that nothing edits it."""
    return Value.of(text, origin and Span(origin.file, origin.line, origin.start, origin.start))
