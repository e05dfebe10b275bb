"""Following a goal through its prerequisites, and expanding the recipes on the way."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pkgtools.core.findings import Unchecked
from pkgtools.core.values import HOLE, Fragment, Span, Unknown, Value
from pkgtools.syntax.make.functions import TEXT_FUNCTIONS
from pkgtools.syntax.make.interpreter import Interpreter
from pkgtools.syntax.make.limits import MAX_DEPTH, refusal
from pkgtools.syntax.make.lines import collapse, logical_lines
from pkgtools.syntax.make.patterns import Pattern
from pkgtools.syntax.make.references import closing
from pkgtools.syntax.make.rules import RecipeLine, Rule, target_name
from pkgtools.syntax.make.scopes import target_scope
from pkgtools.syntax.make.text import Source, could_be, doubt, join_words, mask, words
from pkgtools.syntax.make.variables import AUTOMATIC, RECURSIVE, SIMPLE, Definition

_FILE_PARTS = {
    name + part: Definition(Value.of(text.replace("NAME", name)), RECURSIVE, AUTOMATIC)
    for name in "@*<^+?"
    for part, text in (("D", "$(patsubst %/,%,$(dir $NAME))"), ("F", "$(notdir $NAME)"))
}


class ShellLine(NamedTuple):
    script: Value
    span: Span
    tolerant: bool
    certain: bool


class Recipe(NamedTuple):
    """What make runs for one target. While it is being handled, the expander has that target's variables."""

    target: str
    lines: list[ShellLine]
    own: Mapping[str, Definition]  # its target-specific variables, with those that it inherits
    exports: frozenset[str]
    certain: bool


class Needed(NamedTuple):
    """A prerequisite that no rule makes."""

    path: Value
    span: Span
    certain: bool


class _Inherited(NamedTuple):
    scope: Mapping[str, Definition]
    exports: frozenset[str]
    certain: bool
    depth: int


class Walker:
    def __init__(self, interpreter: Interpreter) -> None:
        self.needed: list[Needed] = []
        self._rules = interpreter.rules
        self._expander = interpreter.expander
        self._visited: set[tuple[str, bool]] = set()
        self._used: set[Rule] = set()

    def walk(self, goal: str, certain: bool = True) -> Iterator[Recipe]:
        """The recipes that making `goal` runs, leaving out those that earlier walks gave."""
        self._expander.variables.begin()
        yield from self._visit(Value.of(goal), _Inherited({}, frozenset(), certain, 0))
        self._expander.variables.roll_back()

    def unreached(self) -> list[Unchecked]:
        """The recipes whose targets are unknown, so that no walk can find them."""
        return [
            Unchecked(rule.span, f"this rule's target is not known: {unknown.reason}")
            for target, rule in self._rules.unnamed
            if rule.recipe and rule not in self._used and (unknown := target.first_unknown)
        ]

    def _visit(self, target: Value, outer: _Inherited) -> Iterator[Recipe]:
        name = target_name(mask(target))
        if {(name, True), (name, outer.certain)} & self._visited:
            return
        self._visited.add((name, outer.certain))
        rules, stem = self._rules_for(name, is_goal=not outer.depth)
        if not rules:
            if outer.depth:
                self.needed.append(Needed(target, target.span or self._expander.span, outer.certain))
            return
        if outer.depth > MAX_DEPTH:
            message = f"prerequisites nest deeper than the limit of {MAX_DEPTH}"
            raise refusal(rules[0].span, message, "look for a pattern rule that needs itself")
        self._used.update(rules)
        groups = self._rules.assignments_for(name)
        public = [[a for a in group if "private" not in a.modifiers] for group in groups]
        exports = outer.exports | {a.name for group in groups for a in group if "export" in a.modifiers}
        inner = _Inherited(target_scope(self._expander, public, outer.scope), exports, True, outer.depth + 1)
        own = target_scope(self._expander, groups, outer.scope)
        prerequisites: list[Value] = []
        for rule in rules:
            self._expander.budget.spend(rule.span, 10 + len(own) + len(self._rules.patterns))
            self._expander.scope = own | _automatic(target, stem, [])
            normal = self._prerequisites(rule.prerequisites, rule, name, stem)
            prerequisites += normal
            for word in normal + self._prerequisites(rule.order_only, rule, name, stem):
                certain = outer.certain and rule.certain and not word.first_unknown
                yield from self._visit(word, inner._replace(certain=certain))
        if not all(rule.certain for rule in rules if rule.prerequisites):
            prerequisites = [Value.unknown("a prerequisite under an unknown condition", rules[0].span)]
        self._expander.scope = own | _automatic(target, stem, prerequisites)
        self._expander.doubts += not outer.certain
        lines = [line for rule, certain in _with_recipes(rules) for line in self._lines(rule, name, certain)]
        yield Recipe(name.replace(HOLE, "*"), lines, own, exports, outer.certain)
        self._expander.doubts -= not outer.certain
        self._expander.scope = {}

    def _rules_for(self, name: str, is_goal: bool) -> tuple[list[Rule], Value | None]:
        """The rules of a target, the one with the recipe first; and the stem, if a pattern matched."""
        if HOLE in name:
            return [rule for target, rule in self._rules.unnamed if could_be(mask(target), name)], None
        rules = self._rules.explicit.get(name, [])
        rules = [r for r in reversed(rules) if r.recipe] + [r for r in rules if not r.recipe]
        if rules and rules[0].recipe:
            return rules, _stem(rules[0].static_pattern, name)
        matches = [
            (len(mask(stem)), index, rule, stem)
            for index, (pattern, rule) in enumerate(self._rules.patterns)
            if rule.recipe and (is_goal or pattern.prefix or pattern.suffix)
            if (stem := _stem(pattern, name))
        ]
        if not matches or self._is_listed(".PHONY", name):
            return rules, None
        _, _, rule, stem = min(matches, key=lambda match: match[:2])
        return [rule, *rules], stem

    def _is_listed(self, special: str, name: str) -> bool:
        rules = self._rules.explicit.get(special, [])
        return any(word.text == name for rule in rules for word in rule.prerequisites)

    def _prerequisites(self, written: list[Value], rule: Rule, name: str, stem: Value | None) -> list[Value]:
        if ".SECONDEXPANSION" in self._rules.explicit:
            written = words(self._expander.expand(join_words(written)))
        if rule.static_pattern:
            stem = _stem(rule.static_pattern, name)
        return [Pattern.parse(word).fill(stem) if stem else word for word in written]

    def _lines(self, rule: Rule, name: str, certain: bool) -> list[ShellLine]:
        ignoring = any(not r.prerequisites for r in self._rules.explicit.get(".IGNORE", []))
        ignoring = ignoring or self._is_listed(".IGNORE", name)
        lines = [
            shell_line._replace(tolerant=shell_line.tolerant or ignoring)
            for line in rule.recipe
            for shell_line in self._expanded(line, certain and not line.doubts)
        ]
        if lines and ".ONESHELL" in self._rules.explicit:
            script = Value.join((line.script for line in lines), "\n")
            return [lines[0]._replace(script=script, certain=all(line.certain for line in lines))]
        return lines

    def _expanded(self, line: RecipeLine, certain: bool) -> Iterator[ShellLine]:
        expander, text = self._expander, _without_continuation_tabs(line.text)
        expander.span = line.span
        if certain:
            expanded = expander.expand(text)
        else:
            expanded, changes = expander.branch(lambda: expander.expand(text))
            reason = Unknown("a recipe line under an unknown condition sets it", line.span)
            expander.variables.merge(changes, {}, reason)
        for script in logical_lines(expanded):
            prefix = _prefix(script)
            script = script.slice(len(prefix))
            if mask(script)[:1] not in ("", "#"):
                tolerant = "-" in prefix + _prefix(text)
                yield ShellLine(script, line.span, tolerant, certain and not expander.doubts)


def _prefix(line: Value) -> str:
    text = mask(line)
    return text[: len(text) - len(text.lstrip("-@+ \t"))]


def _stem(pattern: Pattern | None, name: str) -> Value | None:
    if pattern is None:
        return None
    # A pattern without a slash is matched against the file's own name, in whatever directory.
    directory = (
        "" if "/" in pattern.prefix + pattern.suffix or pattern.stem(name) else name[: name.rfind("/") + 1]
    )
    bounds = pattern.stem(name[len(directory) :])
    stem = name[len(directory) :][slice(*bounds)] if bounds else ""
    return Value.of(directory + stem) if stem else None


def _with_recipes(rules: list[Rule]) -> list[tuple[Rule, bool]]:
    """The rules whose recipes may run, and whether each surely does. A later recipe replaces an earlier."""
    written = [rule for rule in rules if rule.recipe]
    if any(rule.double_colon for rule in written):
        return [(rule, True) for rule in reversed(written)]
    if written and written[0].certain:
        return [(written[0], True)]
    return [(rule, False) for rule in written]


def _automatic(target: Value, stem: Value | None, prerequisites: list[Value]) -> dict[str, Definition]:
    every = join_words(prerequisites)
    values = {
        "@": target,
        "*": stem or Value.unknown("the stem of an explicit rule"),
        "<": TEXT_FUNCTIONS["firstword"][1](every),
        "^": doubt(every) or join_words({mask(word): word for word in prerequisites}.values()),
        "+": every,
        "?": Value.unknown("the prerequisites that are out of date"),
        "|": Value.unknown("the order-only prerequisites"),
    }
    return _FILE_PARTS | {name: Definition(value, SIMPLE, AUTOMATIC) for name, value in values.items()}


def _without_continuation_tabs(line: Value) -> Value:
    """A recipe line as make expands it: continuations are kept for the shell, except inside references."""
    source = Source(line)
    fragments: list[Fragment] = []
    done = 0
    for match in re.finditer(r"\$[({]|(?<=\\\n)\t", source.text if "\n" in source.text else ""):
        if match.start() < done:
            continue
        fragments += source.cut(done, match.start()).fragments
        if match[0] == "\t":
            done = match.end()
        else:
            done = closing(source.text, match.end() - 1)[0] + 1 or len(source.text)
            fragments += collapse(source.cut(match.start(), done)).fragments
    return Value(tuple(fragments)) + source.cut(done)
