"""Target-specific and pattern-specific variables."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from pkgtools.core.values import Value
from pkgtools.syntax.make.assignments import appended, assigned
from pkgtools.syntax.make.expander import Expander
from pkgtools.syntax.make.lines import Assignment
from pkgtools.syntax.make.rules import TargetAssignment
from pkgtools.syntax.make.text import EMPTY
from pkgtools.syntax.make.variables import RECURSIVE, SIMPLE, Definition


def settle(
    expander: Expander,
    name: str,
    assignment: Assignment,
    earlier: Sequence[TargetAssignment],
    is_pattern: bool,
) -> TargetAssignment:
    """Do what make does on reading `target: NAME = value`, after that target's `earlier` assignments."""
    expander.budget.spend(expander.span, len(earlier))
    outer = expander.scope
    expander.scope = target_scope(expander, [earlier], {})
    operator = assignment.operator
    own = expander.scope.get(name)
    if operator == "+=" and own and not any(link.for_target for link in own.history()):
        operator, definition = "=", assigned(expander, assignment, own)
    elif operator == "?=" and not is_pattern and (old := expander.lookup(name)):
        # It changes nothing, unless the variable is defined only under an unknown condition.
        unknown = Value.unknown(f"{name} is defined under an unknown condition", expander.span)
        operator = "=" if "undefined" in old.origins else ""
        definition = Definition(unknown, SIMPLE | RECURSIVE, span=expander.span)
    else:
        definition = assigned(expander, assignment, None)
        operator = operator if operator == "+=" or (operator == "?=" and is_pattern) else "="
    expander.scope = outer
    definition = definition or Definition(EMPTY)
    return TargetAssignment(name, operator, definition, assignment.modifiers, not expander.doubts)


def target_scope(
    expander: Expander, groups: Iterable[Sequence[TargetAssignment]], inherited: Mapping[str, Definition]
) -> dict[str, Definition]:
    scope, outer = dict(inherited), expander.scope
    for group in groups:
        own: dict[str, Definition] = {}
        expander.scope = own
        for assignment in group:
            if definition := _applied(expander, assignment, own, scope):
                own[assignment.name] = definition
        scope |= own
    expander.scope = outer
    return scope


def _applied(
    expander: Expander,
    assignment: TargetAssignment,
    own: Mapping[str, Definition],
    inherited: Mapping[str, Definition],
) -> Definition | None:
    name, operator, definition, modifiers, certain = assignment
    mine, everyones = own.get(name), expander.variables.get(name)
    if not operator or (mine and "override" in mine.origins and "override" not in modifiers):
        return None
    if operator == "?=" and (old := mine or everyones):
        if "undefined" not in old.origins:
            return None
        certain = False
    if not certain:
        unknown = Value.unknown(f"{name} is set for this target under an unknown condition", definition.span)
        definition = replace(definition, body=unknown, flavors=SIMPLE | RECURSIVE)
        definition = definition if operator == "+=" else replace(definition, earlier=None)
    if operator != "+=":
        return definition
    if mine:
        return appended(expander, definition.body, mine, definition.origins)
    return replace(definition, earlier=inherited.get(name) or everyones, for_target=True)
