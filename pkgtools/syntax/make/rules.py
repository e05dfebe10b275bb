"""Rules and target-specific variables, as they are written."""

from typing import NamedTuple

from msgspec import Struct, field

from pkgtools.core.values import Span, Value
from pkgtools.syntax.make.patterns import Pattern
from pkgtools.syntax.make.variables import Definition


class RecipeLine(NamedTuple):
    text: Value
    span: Span
    doubts: int  # how many unknown conditions it stands under


class Rule(Struct, eq=False):
    prerequisites: list[Value]
    order_only: list[Value]
    span: Span
    certain: bool
    double_colon: bool = False
    static_pattern: Pattern | None = None
    recipe: list[RecipeLine] = field(default_factory=list)


class TargetAssignment(NamedTuple):
    name: str
    operator: str  # "=", "+=" or "?="; empty if it changes nothing
    definition: Definition
    modifiers: frozenset[str]
    certain: bool


class Rules(Struct):
    explicit: dict[str, list[Rule]] = field(default_factory=dict)
    patterns: list[tuple[Pattern, Rule]] = field(default_factory=list)
    unnamed: list[tuple[Value, Rule]] = field(default_factory=list)  # whose targets are not known
    assignments: dict[str, list[TargetAssignment]] = field(default_factory=dict)
    pattern_assignments: list[tuple[Pattern, TargetAssignment]] = field(default_factory=list)

    def add(self, target: Value, rule: Rule) -> None:
        pattern = Pattern.parse(target)
        if target.first_unknown:
            self.unnamed.append((target, rule))
        elif pattern.after is None:
            self.explicit.setdefault(target_name(pattern.prefix), []).append(rule)
        else:
            self.patterns.append((pattern, rule))

    def add_assignment(self, target: Value, assignment: TargetAssignment) -> None:
        pattern = Pattern.parse(target)
        if target.first_unknown:
            anything = Pattern.parse(Value.of("%"))
            self.pattern_assignments.append((anything, assignment._replace(certain=False)))
        elif pattern.after is None:
            self.assignments.setdefault(target_name(pattern.prefix), []).append(assignment)
        else:
            self.pattern_assignments.append((pattern, assignment))

    def assignments_for(self, target: str) -> list[list[TargetAssignment]]:
        """Those of the patterns that match, the most specific last; then the target's own."""
        matching = [(stem[0] - stem[1], a) for p, a in self.pattern_assignments if (stem := p.stem(target))]
        matching.sort(key=lambda pair: pair[0])
        return [[assignment for order, assignment in matching if order], self.assignments.get(target, [])]


def target_name(word: str) -> str:
    while word.startswith("./") and len(word) > 2:
        word = word[2:]
    return word
