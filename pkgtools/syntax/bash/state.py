"""Variables and the rest of a shell's state, and what is left of it after a branch that may not run."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pkgtools.core.values import Fragment, Span, Text, Unknown, Value
from pkgtools.syntax.bash.nodes import Function

EMPTY = Value()

Status = int | Unknown
Key = int | str


class Spread(Unknown):
    """Unknown text that may also stand for no word, or for several."""

    __slots__ = ()


def spread_in(values: Sequence[Value]) -> Spread | None:
    return next((f for value in values for f in value.fragments if isinstance(f, Spread)), None)


def first_unknown(values: Sequence[Value]) -> Unknown | None:
    return next((f for value in values for f in value.fragments if isinstance(f, Unknown)), None)


def is_empty(value: Value) -> bool | Unknown:
    if any(isinstance(fragment, Text) and fragment.text for fragment in value.fragments):
        return False
    return value.first_unknown or True


def as_status(answer: bool | Unknown) -> Status:
    return answer if isinstance(answer, Unknown) else int(not answer)


class Binding(NamedTuple):
    """A variable, never changed in place. A scalar has the one key 0, or none while it is unset."""

    items: Mapping[Key, Value]
    flags: frozenset[str] = frozenset()  # the letters of `declare`
    span: Span | None = None
    vague: Unknown | None = None  # set when not even the keys are known

    @property
    def is_array(self) -> bool:
        return "a" in self.flags or "A" in self.flags

    @property
    def values(self) -> list[Value]:
        return [Value((Spread(*self.vague),))] if self.vague else list(self.items.values())

    def shifted_by(self, key: Key) -> Unknown | None:
        """The unknown, if any, that leaves it open which element has this key."""
        if self.vague or not isinstance(key, int) or "a" not in self.flags:
            return self.vague
        return spread_in([value for index, value in self.items.items() if int(index) <= key])


def scalar(value: Value, flags: str = "", span: Span | None = None) -> Binding:
    return Binding({0: value}, frozenset(flags), span)


def array(values: Sequence[Value], span: Span | None = None) -> Binding:
    return Binding(dict(enumerate(values)), frozenset("a"), span)


UNSET = Binding({})


class State:
    def __init__(self) -> None:
        self.scopes: list[dict[str, Binding]] = [{}]
        self.arguments: Sequence[Value] = ()
        self.functions: dict[str, Function] = {}
        self.options: frozenset[str] = frozenset()  # those of `shopt` and `set -o` that are on
        self.output: list[Fragment] = []
        self.input: Value | None = None  # None where it is not redirected
        self.in_folder = False  # the working directory is the package's folder
        self.opaque: Unknown | None = None  # something ran that may have changed anything

    def copy(self) -> "State":
        twin = State()
        twin.__dict__.update(self.__dict__)
        twin.scopes = [dict(scope) for scope in self.scopes]
        twin.functions = dict(self.functions)
        twin.output = list(self.output)
        return twin

    @property
    def size(self) -> int:
        return sum(map(len, self.scopes)) + len(self.functions) + len(self.output)

    def scope_of(self, name: str) -> dict[str, Binding]:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope
        return self.scopes[0]

    def write(self, value: Value) -> None:
        for fragment in value.fragments:
            if not (isinstance(fragment, Unknown) and self.output and isinstance(self.output[-1], Unknown)):
                self.output.append(fragment)

    def merge(self, other: "State", why: Unknown, inherited: Callable[[str], Binding]) -> None:
        """Keep only what holds whichever of the two states is the real one."""
        for depth, (mine, theirs) in enumerate(zip(self.scopes, other.scopes, strict=True)):
            for name in {**mine, **theirs}:
                left, right = mine.get(name), theirs.get(name)
                if left is right:
                    continue
                if depth and (left is None or right is None):
                    # It may be local or not, so a later assignment may reach the outer one.
                    mine[name] = Binding({}, vague=why)
                    self.opaque = self.opaque or why
                else:
                    mine[name] = _merge_bindings(left or inherited(name), right or inherited(name), why)
        if self.functions != other.functions or self.options != other.options:
            self.opaque = self.opaque or why
            self.functions = {**other.functions, **self.functions}
        self.arguments = _merge_lists(self.arguments, other.arguments, why)
        self.output = list(merge_values(Value(tuple(self.output)), Value(tuple(other.output)), why).fragments)
        if self.input != other.input:
            self.input = Value((why,))
        self.in_folder &= other.in_folder
        self.opaque = self.opaque or other.opaque


def _are_same(left: Value, right: Value) -> bool:
    return left == right or (left.text is not None and left.text == right.text)


def merge_values(left: Value, right: Value, why: Unknown) -> Value:
    """The common start, then an unknown. Merging the result again changes nothing, so loops settle."""
    if _are_same(left, right):
        return left
    shared = _shared_length(left.fragments, right.fragments)
    if left.fragments and shared >= len(left.fragments) - 1 and isinstance(left.fragments[-1], Unknown):
        return left
    return Value((*left.fragments[:shared], why))


def _merge_lists(left: Sequence[Value], right: Sequence[Value], why: Unknown) -> Sequence[Value]:
    shared = _shared_length(left, right)
    while shared < min(len(left), len(right)) and _are_same(left[shared], right[shared]):
        shared += 1
    if shared == len(left) == len(right):
        return left
    if left and shared >= len(left) - 1 and len(left[-1].fragments) == 1 and spread_in(left[-1:]):
        return left
    return [*left[:shared], Value((Spread(*why),))]


def _shared_length(left: Sequence[object], right: Sequence[object]) -> int:
    differing = (
        index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a is not b and a != b
    )
    return next(differing, min(len(left), len(right)))


def _merge_bindings(left: Binding, right: Binding, why: Unknown) -> Binding:
    flags, span = left.flags | right.flags, left.span or right.span
    both = (left, right)
    if left.vague or right.vague or (left.flags ^ right.flags) - {"x", "a"}:
        return Binding({}, flags, span, left.vague or right.vague or why)
    if not flags & {"a", "A"}:
        if left.items and right.items:
            return Binding({0: merge_values(left.items[0], right.items[0], why)}, flags, span)
        return Binding({}, flags, span, why) if left.items or right.items else left
    if "A" not in flags and all(list(side.items) == list(range(len(side.items))) for side in both):
        return Binding(dict(enumerate(_merge_lists(left.values, right.values, why))), flags, span)
    return left if left.items == right.items else Binding({}, flags, span, why)
