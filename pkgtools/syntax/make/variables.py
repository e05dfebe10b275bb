"""Make's variables, and what is left of them after a branch that may or may not be taken."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pkgtools.core.values import HOLE, Span, Unknown, Value
from pkgtools.syntax.make.text import EMPTY, could_be

UNDEFINED = frozenset({"undefined"})
SIMPLE = frozenset({"simple"})
RECURSIVE = frozenset({"recursive"})
FILE = frozenset({"file"})
OVERRIDE = frozenset({"override"})
DEFAULT = frozenset({"default"})
ENVIRONMENT = frozenset({"environment"})
AUTOMATIC = frozenset({"automatic"})


class Definition(Struct, frozen=True, eq=False):
    """One assignment. `flavors` and `origins` hold more than one answer where it is not known which."""

    body: Value
    flavors: frozenset[str] = SIMPLE
    origins: frozenset[str] = FILE
    span: Span | None = None
    earlier: "Definition | None" = None  # what += added this to
    for_target: bool = False  # a target's +=, whose space depends on the value that it is added to

    def history(self) -> Iterator["Definition"]:
        """This assignment and those that it adds to, the newest first."""
        link: Definition | None = self
        while link:
            yield link
            link = link.earlier

    @property
    def written(self) -> Value:
        """The value before expansion."""
        bodies = []
        for link in self.history():
            bodies.append(link.body)
            if link.for_target:
                break
        return Value.join(reversed(bodies), " ")


class Assigned(NamedTuple):
    name: str
    definition: Definition


Changes = dict[str, Definition | None]


class Variables:
    def __init__(self, initial: dict[str, Definition]) -> None:
        self.table = dict(initial)
        # None stands for a name that is exported under an unknown condition.
        self.exports: dict[str, bool | None] = {
            name: True for name, definition in initial.items() if "environment" in definition.origins
        }
        self.export_all = False
        self.reserved: set[str] = set()  # names that no included file would define
        self._unseen: dict[str, Unknown] = {}  # masked names that unreadable text may have defined
        self._journals: list[Changes] = []

    @property
    def has_unseen(self) -> bool:
        """Whether some text could not be read at all."""
        return HOLE in self._unseen

    def get(self, name: str) -> Definition | None:
        if found := self.table.get(name):
            return found
        if name.isdigit() or name in self.reserved:
            return None
        for shape, reason in self._unseen.items():
            if could_be(shape, name):
                return Definition(Value((reason,)), RECURSIVE | UNDEFINED, FILE | UNDEFINED)
        return None

    def set(self, name: str, definition: Definition | None) -> None:
        if self._journals:
            self._journals[-1].setdefault(name, self.table.get(name))
        self._put(name, definition)

    def _put(self, name: str, definition: Definition | None) -> None:
        if definition:
            self.table[name] = definition
        else:
            self.table.pop(name, None)

    def may_define(self, reason: Unknown, shape: str = HOLE) -> None:
        """Text that cannot be read may define any name of this shape.

        With nothing known of the name, it is taken to leave alone what is defined already.
        """
        self._unseen.setdefault(shape, reason)
        if shape.strip(HOLE):
            for name in [name for name in self.table if could_be(shape, name)]:
                self.set(name, _either(self.table[name], None, reason))

    def is_exported(self, name: str) -> bool | None:
        definition = self.table.get(name)
        by_default = self.export_all and bool(definition and definition.origins != DEFAULT)
        return self.exports.get(name, by_default)

    def begin(self) -> None:
        self._journals.append({})

    def roll_back(self) -> Changes:
        """Undo everything since the matching `begin`, and return it."""
        before = self._journals.pop()
        changes = {name: self.table.get(name) for name in before}
        for name, definition in before.items():
            self._put(name, definition)
        return changes

    def merge(self, one: Changes, other: Changes, reason: Unknown) -> None:
        """Go on as after one of two branches, without knowing which."""
        for name in one | other:
            unchanged = self.get(name)
            self.set(name, _either(one.get(name, unchanged), other.get(name, unchanged), reason))


def _either(one: Definition | None, other: Definition | None, reason: Unknown) -> Definition | None:
    if one is other:
        return one
    nothing = Definition(EMPTY, UNDEFINED, UNDEFINED)
    one, other = one or nothing, other or nothing
    origins = one.origins | other.origins
    if one.flavors == other.flavors and one.earlier is other.earlier and _same(one.body, other.body):
        return replace(one, origins=origins)
    theirs = set(other.history())
    shared = next((link for link in one.history() if link in theirs), None)
    return Definition(Value((reason,)), one.flavors | other.flavors, origins, one.span or other.span, shared)


def _same(one: Value, other: Value) -> bool:
    return one.text is not None and one.text == other.text
