"""Shell patterns. Matching follows sets of positions, so no pattern takes exponential time."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pkgtools.syntax.bash.limits import MAX_NESTING, Budget, LimitError

CLASSES: dict[str, Callable[[str], bool]] = {
    "alnum": str.isalnum,
    "alpha": str.isalpha,
    "ascii": str.isascii,
    "blank": " \t".__contains__,
    "cntrl": lambda c: c < " " or c == "\x7f",
    "digit": lambda c: "0" <= c <= "9",
    "graph": lambda c: c.isprintable() and c != " ",
    "lower": str.islower,
    "print": str.isprintable,
    "punct": lambda c: "!" <= c <= "~" and not c.isalnum(),
    "space": " \t\n\v\f\r".__contains__,
    "upper": str.isupper,
    "word": lambda c: c.isalnum() or c == "_",
    "xdigit": "0123456789abcdefABCDEF".__contains__,
}


class _Set(NamedTuple):
    negated: bool
    ranges: Sequence[tuple[str, str]] = ()
    classes: Sequence[str] = ()

    def holds(self, character: str) -> bool:
        found = any(low <= character <= high for low, high in self.ranges)
        return (found or any(CLASSES[name](character) for name in self.classes)) != self.negated


class _Group(NamedTuple):
    kind: str  # one of ?*+@!
    choices: "list[list[_Item]]"


_STAR = None
_Item = str | _Set | _Group | None


def escape(text: str) -> str:
    return "".join(c if c.isalnum() or c == "/" else "\\" + c for c in text)


class Pattern:
    """A pattern in which a backslash quotes the next character."""

    def __init__(self, text: str, budget: Budget, *, extended: bool = False) -> None:
        self._text = text
        self._budget = budget
        self._extended = extended
        self._items = self._parse(0, 0)[0]

    @property
    def literal(self) -> str | None:
        """The one text that it matches, if it has no wildcard."""
        texts = [item for item in self._items if isinstance(item, str)]
        return "".join(texts) if len(texts) == len(self._items) else None

    @property
    def matches_anything(self) -> bool:
        return self._items == [_STAR]

    def matches(self, text: str) -> bool:
        return len(text) in self.ends(text)

    def ends(self, text: str, start: int = 0) -> set[int]:
        """Every offset at which a match that begins at `start` can end."""
        return self._advance(self._items, text, {start})

    def starts(self, text: str) -> set[int]:
        """Every offset from which the rest of the text matches."""
        return {len(text) - end for end in self._advance(_reversed(self._items), text[::-1], {0})}

    def _advance(self, items: Iterable[_Item], text: str, positions: set[int]) -> set[int]:
        for item in items:
            if not positions:
                break
            if item is _STAR:
                positions = set(range(min(positions), len(text) + 1))
            elif isinstance(item, str):
                positions = {p + len(item) for p in positions if text.startswith(item, p)}
            elif isinstance(item, _Set):
                positions = {p + 1 for p in positions if p < len(text) and item.holds(text[p])}
            else:
                positions = self._group(item, text, positions)
            self._budget.handle(len(positions) + 2)
        return positions

    def _group(self, group: _Group, text: str, positions: set[int]) -> set[int]:
        def once(starts: set[int]) -> set[int]:
            return {end for choice in group.choices for end in self._advance(choice, text, starts)}

        if group.kind == "!":
            self._budget.handle(len(positions) * len(text))
            return {end for p in positions for end in set(range(p, len(text) + 1)) - once({p})}
        reached = once(positions)
        fresh = set(reached)
        while fresh and group.kind in "*+":
            fresh = once(fresh) - reached
            reached |= fresh
        return reached | positions if group.kind in "*?" else reached

    def _parse(self, position: int, depth: int) -> tuple[list[_Item], int]:
        if depth > MAX_NESTING:
            raise LimitError(self._budget.span, f"this pattern is nested more than {MAX_NESTING} deep")
        text = self._text
        items: list[_Item] = []
        while position < len(text) and not (depth and text[position] in "|)"):
            item, position = self._item(position, depth)
            if isinstance(item, str) and items and isinstance(items[-1], str):
                items[-1] += item
            else:
                items.append(item)
        return items, position

    def _item(self, position: int, depth: int) -> tuple[_Item, int]:
        text, character = self._text, self._text[position]
        self._budget.handle(2)
        if self._extended and character in "?*+@!" and text.startswith("(", position + 1):
            choices, end = [], position + 1
            while end < len(text) and text[end] != ")":
                choice, end = self._parse(end + 1, depth + 1)
                choices.append(choice)
            if end < len(text):
                return _Group(character, choices), end + 1
        if character == "[" and (found := self._set(position + 1)):
            return found
        if character in "*?":
            return _STAR if character == "*" else _Set(negated=True), position + 1
        return self._character(position)

    def _character(self, position: int) -> tuple[str, int]:
        if self._text[position] == "\\" and position + 1 < len(self._text):
            position += 1
        return self._text[position], position + 1

    def _set(self, position: int) -> tuple[_Set, int] | None:
        text = self._text
        negated = text.startswith(("!", "^"), position)
        first = position = position + negated
        ranges: list[tuple[str, str]] = []
        classes: list[str] = []
        while position < len(text):
            self._budget.handle(2)
            if text[position] == "]" and position > first:
                return _Set(negated, ranges, classes), position + 1
            name = text[position + 2 : position + 10].partition(":]")[0]
            if text.startswith("[:", position) and name in CLASSES:
                classes.append(name)
                position += len(name) + 4
                continue
            low, position = self._character(position)
            high = low
            if text.startswith("-", position) and text[position + 1 : position + 2] not in ("]", ""):
                high, position = self._character(position + 1)
            ranges.append((low, high))
        return None


def _reversed(items: list[_Item]) -> list[_Item]:
    backwards: list[_Item] = []
    for item in reversed(items):
        if isinstance(item, _Group):
            backwards.append(_Group(item.kind, [_reversed(choice) for choice in item.choices]))
        else:
            backwards.append(item[::-1] if isinstance(item, str) else item)
    return backwards
