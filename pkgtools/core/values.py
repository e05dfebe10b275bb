"""Evaluated text that remembers where each part of it was written."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# Stands for one unknown fragment in `Value.masked`; a private-use character, so no file holds it.
HOLE = "\ue000"


class Span(NamedTuple):
    """A place in a file: its path below the package's folder, its line from 1, and character offsets."""

    file: str
    line: int
    start: int = 0
    end: int = 0


class Text(NamedTuple):
    """Known text. Where the span is as long as the text, the file holds exactly this text there."""

    text: str
    span: Span | None = None


class Unknown(NamedTuple):
    """Text that cannot be known without running something."""

    reason: str
    span: Span | None = None


Fragment = Text | Unknown


@dataclass(frozen=True, slots=True)
class Value:
    fragments: tuple[Fragment, ...] = ()

    @staticmethod
    def of(text: str, span: Span | None = None) -> "Value":
        return Value((Text(text, span),) if text else ())

    @staticmethod
    def unknown(reason: str, span: Span | None = None) -> "Value":
        return Value((Unknown(reason, span),))

    @staticmethod
    def join(values: Iterable["Value"], separator: str = "") -> "Value":
        fragments: list[Fragment] = []
        for index, value in enumerate(values):
            if index and separator:
                fragments.append(Text(separator))
            fragments.extend(value.fragments)
        return Value(tuple(fragments))

    def __add__(self, other: "Value") -> "Value":
        return Value(self.fragments + other.fragments)

    @property
    def first_unknown(self) -> Unknown | None:
        for fragment in self.fragments:
            if isinstance(fragment, Unknown):
                return fragment
        return None

    @property
    def text(self) -> str | None:
        """The text, or None if any part of it is unknown."""
        return None if self.first_unknown else self.masked

    @property
    def masked(self) -> str:
        """The text with one HOLE for each unknown; offsets into it are what `slice` takes."""
        if len(self.fragments) == 1 and isinstance(only := self.fragments[0], Text):
            return only.text
        return "".join([f.text if isinstance(f, Text) else HOLE for f in self.fragments])

    @property
    def span(self) -> Span | None:
        """Where the first fragment with a known origin was written."""
        return next((f.span for f in self.fragments if f.span), None)

    def slice(self, start: int, end: int | None = None) -> "Value":
        """The part between two offsets of `masked`, with its spans narrowed to match."""
        kept: list[Fragment] = []
        offset = 0
        for fragment in self.fragments:
            if end is not None and offset >= end:
                break
            size = len(fragment.text) if isinstance(fragment, Text) else 1
            low, high = max(start - offset, 0), size if end is None else min(end - offset, size)
            offset += size
            if low < high:
                whole = high - low == size or isinstance(fragment, Unknown)
                kept.append(fragment if whole else _narrow(fragment, low, high))  # type: ignore[arg-type]
        return Value(tuple(kept))


def _narrow(fragment: Text, low: int, high: int) -> Text:
    text, span = fragment
    if span and span.end - span.start == len(text):
        span = Span(span.file, span.line + text.count("\n", 0, low), span.start + low, span.start + high)
    elif span:
        # Computed text has no character-for-character origin; an empty span keeps it from seeming to.
        span = span._replace(end=span.start)
    return Text(text[low:high], span)
