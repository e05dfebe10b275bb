"""Reading a makefile statement by statement."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pkgtools.core.findings import Unchecked
from pkgtools.core.values import HOLE, Span, Unknown, Value
from pkgtools.syntax.make.assignments import assigned
from pkgtools.syntax.make.conditionals import DIRECTIVE, Conditionals
from pkgtools.syntax.make.defaults import initial_variables
from pkgtools.syntax.make.expander import Expander
from pkgtools.syntax.make.files import relative
from pkgtools.syntax.make.host import Host
from pkgtools.syntax.make.limits import MAX_INCLUDE_DEPTH, refusal
from pkgtools.syntax.make.lines import Assignment, collapse, logical_lines, parse_assignment, without_comment
from pkgtools.syntax.make.patterns import Pattern
from pkgtools.syntax.make.references import outside_references
from pkgtools.syntax.make.rules import RecipeLine, Rule, Rules
from pkgtools.syntax.make.scopes import settle
from pkgtools.syntax.make.text import EMPTY, SPACE, Source, computed, extent, mask, words
from pkgtools.syntax.make.variables import SIMPLE, Assigned, Definition, Variables

_KEYWORD = re.compile(r"\s*(export|unexport|include|-include|sinclude|vpath|-?load)(?:\s+|$)")
_COLON = re.compile(r"\$.|(?<!\\)&?::?", re.DOTALL)
_RULE_END = re.compile(r"\$.|(?<!\\)[;#]", re.DOTALL)
_DEFINE_EDGE = re.compile(r"(?!\t)\s*(define|endef)(?:\s|$)")


class Include(NamedTuple):
    path: Value
    span: Span
    optional: bool
    certain: bool


class Interpreter:
    def __init__(self, host: Host, environment: Mapping[str, Definition]) -> None:
        self.variables = Variables(initial_variables() | dict(environment))
        self.expander = Expander(self.variables, host, self.evaluate)
        self.rules = Rules()
        self.includes: list[Include] = []
        self.possible: list[Assigned] = []  # assignments under unknown conditions
        self._host = host
        self._reading: list[str] = []

    def read(self, path: str, text: Value) -> None:
        if len(self._reading) >= MAX_INCLUDE_DEPTH:
            message = f"{path} includes itself" if path in self._reading else "includes nest too deeply"
            raise refusal(self.expander.span, message, "remove the include that closes the loop")
        listed = self.variables.get("MAKEFILE_LIST")
        self.variables.set("MAKEFILE_LIST", Definition(Value.of(path), earlier=listed))
        self._reading.append(path)
        self.evaluate(text)
        self._reading.pop()

    def evaluate(self, text: Value) -> None:
        conditionals = Conditionals(self.expander)
        lines = logical_lines(text)
        for line in lines:
            span = self.expander.span = extent(line) or self.expander.span
            raw = mask(line)
            self.expander.budget.spend(span, 4 + len(line.fragments), len(raw))
            if conditionals.rules and raw.startswith(self._recipe_prefix()):
                if conditionals.active:
                    self._add_recipe_line(conditionals.rules, line.slice(1))
            elif raw.strip(SPACE)[:1] not in ("", "#"):
                self._statement(line, lines, conditionals)
        conditionals.finish()

    def _recipe_prefix(self) -> str:
        chosen = self.variables.table.get(".RECIPEPREFIX")
        return (chosen and mask(chosen.body)[:1]) or "\t"

    def _add_recipe_line(self, rules: list[Rule], text: Value) -> None:
        for rule in rules:
            rule.recipe.append(RecipeLine(text, self.expander.span, self.expander.doubts))

    def _statement(self, line: Value, following: Iterator[Value], conditionals: Conditionals) -> None:
        source = Source(without_comment(collapse(line)))
        if assignment := parse_assignment(source):
            if "define" in assignment.modifiers:
                assignment = assignment._replace(body=self._define_body(following))
            if conditionals.active:
                conditionals.rules = []
                self._assign(assignment)
        elif directive := DIRECTIVE.match(source.text):
            conditionals.handle(source, directive)
        elif conditionals.active and source.text.strip(SPACE):
            conditionals.rules = []
            if keyword := _KEYWORD.match(source.text):
                self._keyword(keyword[1], source.cut(keyword.end()))
            else:
                conditionals.rules = self._rule(line, source)

    def _define_body(self, lines: Iterator[Value]) -> Value:
        body: list[Value] = []
        depth = 1
        for line in map(collapse, lines):
            if edge := _DEFINE_EDGE.match(mask(line)):
                depth += 1 if edge[1] == "define" else -1
                if not depth:
                    break
            body.append(line)
        else:
            self.expander.stop(Value.of("missing 'endef'"), self.expander.span)
        return Value.join(body, "\n")

    def _assign(self, assignment: Assignment) -> None:
        written = self.expander.expand(assignment.name)
        name = mask(written).strip(SPACE)
        if unknown := written.first_unknown:
            self.variables.may_define(Unknown(*unknown), name)
            return
        old = self.variables.get(name)
        new = assigned(self.expander, assignment, old)
        if new is not old:
            self.variables.set(name, new)
            if new and self.expander.doubts:
                self.possible.append(Assigned(name, new))
        if "export" in assignment.modifiers:
            self._export(name, True)

    def _export(self, name: str, exported: bool) -> None:
        settled = not self.expander.doubts or self.variables.is_exported(name) is exported
        self.variables.exports[name] = exported if settled else None

    def _keyword(self, keyword: str, rest: Value) -> None:
        names = words(self.expander.expand(rest))
        if keyword.endswith("include"):
            span = self.expander.span
            for name in names:
                self._include(relative(name), span, optional=keyword != "include")
        elif keyword.endswith("export"):
            if not rest.fragments:
                self.variables.export_all = keyword == "export"
            for known in filter(None, (name.text for name in names)):
                if self.variables.get(known) is None:
                    self.variables.set(known, Definition(EMPTY, SIMPLE, span=self.expander.span))
                self._export(known, keyword == "export")

    def _include(self, name: Value, span: Span, optional: bool) -> None:
        self.expander.span = span
        self.includes.append(Include(name, span, optional, certain=not self.expander.doubts))
        if unknown := name.first_unknown:
            self._unread(f"the name of this include is not known: {unknown.reason}", span)
            return
        pattern = mask(name)
        text = self._host.makefile(pattern, span)
        if text is not None:
            self.read(pattern, text)
            return
        paths = self._host.glob(pattern)
        if paths and pattern not in paths:
            for path in paths:
                self._include(computed(path, span), span, optional)
        elif paths is None or paths or not optional:
            self._unread(f"{pattern} is not read, so what it defines is not known", span)

    def _unread(self, reason: str, span: Span) -> None:
        self.expander.unchecked.append(Unchecked(span, reason))
        self.variables.may_define(Unknown(reason, span))

    def _rule(self, line: Value, statement: Source) -> list[Rule]:
        """Read a rule or a target's variable, and return the rules that take the next recipe lines."""
        colon = next(outside_references(statement.text, _COLON), None)
        assignment = parse_assignment(statement, colon.end()) if colon else None
        if colon and assignment and ";" not in mask(assignment.name):
            self._assign_for(words(self.expander.expand(statement.cut(0, colon.start()))), assignment)
            return []
        whole = Source(line)
        end = next(outside_references(whole.text, _RULE_END), None)
        recipe = whole.cut(end.end()) if end and end[0] == ";" else None
        head = Source(self.expander.expand(collapse(whole.cut(0, end.start() if end else None))))
        if recipe is None and ";" in head.text:
            semicolon = head.text.index(";")
            head, recipe = Source(head.cut(0, semicolon)), head.cut(semicolon + 1)
        parts = re.fullmatch(r"(.*?)(?<!\\)&?(::?)(?:([^:]*)(?<!\\):)?([^|]*)\|?(.*)", head.text, re.DOTALL)
        if parts is None:
            self._not_a_rule(head, statement)
            return []
        rule = Rule(
            prerequisites=words(relative(head.cut(*parts.span(4)))),
            order_only=words(relative(head.cut(*parts.span(5)))),
            span=self.expander.span,
            certain=not self.expander.doubts,
            double_colon=parts[2] == "::",
            static_pattern=Pattern.parse(head.stripped(*parts.span(3))) if parts[3] else None,
        )
        for target in words(relative(head.cut(*parts.span(1)))):
            self.rules.add(target, rule)
        self.variables.export_all |= ".EXPORT_ALL_VARIABLES" in parts[1]
        if recipe is not None:
            self._add_recipe_line([rule], recipe)
        return [rule]

    def _not_a_rule(self, expanded: Source, statement: Source) -> None:
        span = self.expander.span
        if HOLE in statement.text:
            self._unread("$(eval) is given text that is not known", span)
        elif expanded.text.strip(SPACE) and HOLE not in expanded.text:
            tabbed = statement.text.startswith("\t")
            message = "recipe commences before first target" if tabbed else "missing separator"
            self.expander.stop(Value.of(message), span)

    def _assign_for(self, targets: list[Value], assignment: Assignment) -> None:
        if name := self.expander.expand(assignment.name).text:
            for target in map(relative, targets):
                earlier = self.rules.assignments.get(mask(target), [])
                settled = settle(self.expander, name, assignment, earlier, is_pattern="%" in mask(target))
                self.rules.add_assignment(target, settled)
