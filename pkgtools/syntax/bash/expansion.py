"""Turning words into values: substitution, word splitting and quote removal."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pkgtools.core.values import Fragment, Span, Text, Unknown, Value
from pkgtools.syntax.bash import nodes
from pkgtools.syntax.bash.arithmetic import as_value, calculate
from pkgtools.syntax.bash.braces import expand_braces
from pkgtools.syntax.bash.nodes import Part, Word
from pkgtools.syntax.bash.parameters import Parameters
from pkgtools.syntax.bash.patterns import Pattern, escape
from pkgtools.syntax.bash.pieces import Kind, Piece, pieces_of
from pkgtools.syntax.bash.state import Spread

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

_WILDCARD = re.compile(r"[*?(]|\[")
_WHOLE_ARRAY = re.compile(r'"\$\{(\w+)\[@\]\}"')


class Field(NamedTuple):
    """One word after splitting. `pattern` is set if it may still expand to file names."""

    value: Value
    pattern: str | None = None


class Expander:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._parameters = Parameters(shell)

    def value(self, word: Word, *, assignment: bool = False) -> Value:
        """A word where nothing is split: an assignment, a `case` subject, a here-document."""
        parts = _expand_tildes(word.parts, word.span, assignment) if "~" in word.raw else word.parts
        value = Value(tuple(f for f, _ in self.pieces(parts) if not isinstance(f, Text) or f.text))
        self._shell.check_size(value)
        return value

    def fields(self, word: Word) -> list[Field]:
        found = []
        for parts in expand_braces(word, self._shell.budget):
            if "~" in word.raw:
                parts = _expand_tildes(parts, word.span, bool(re.match(r"\w+=", word.raw)))
            found += self._split(self.pieces(parts))
        self._shell.budget.step(len(found))
        return found

    def words(self, words: Iterable[Word]) -> list[Value]:
        values: list[Value] = []
        for word in words:
            # Lists are often grown as a=("${a[@]}" b), so copying one has to be cheap.
            copied = _WHOLE_ARRAY.fullmatch(word.raw)
            if copied and "a" in (binding := self._shell.variables.binding(copied[1], word.span)).flags:
                values += binding.values
            else:
                values += self.file_names(self.fields(word))
            self._shell.budget.check_words(len(values))
        return values

    def file_names(self, fields: Iterable[Field]) -> list[Value]:
        files, state = self._shell.files, self._shell.state
        values = []
        for value, pattern in fields:
            values += (
                [value] if pattern is None else files.glob(pattern, value, state.in_folder, state.options)
            )
        return values

    def pattern(self, word: Word, *, extended: bool = False) -> Pattern | Unknown:
        shell = self._shell
        pieces = self.pieces(_expand_tildes(word.parts, word.span, False))
        if unknown := next((f for f, _ in pieces if isinstance(f, Unknown)), None):
            return unknown
        return Pattern(
            _pattern_text(pieces), shell.budget, extended=extended or "extglob" in shell.state.options
        )

    def pieces(self, parts: Sequence[Part], *, quoted: bool = False) -> list[Piece]:
        shell = self._shell
        found: list[Piece] = []
        for part in parts:
            if isinstance(part, nodes.Literal):
                found.append((part.fragment, Kind.QUOTED if part.quoted else Kind.BARE))
                continue
            if isinstance(part, nodes.DoubleQuoted):
                added = self.pieces(part.parts, quoted=True) if part.parts else [(Text(""), Kind.QUOTED)]
            elif isinstance(part, nodes.Parameter):
                added = self._parameters.expand(part, quoted)
            elif isinstance(part, nodes.Substitution):
                added = pieces_of(shell.substitute(part), quoted)
            else:
                added = pieces_of(as_value(self.number(part.expression), part.expression.span), quoted)
            shell.budget.handle(4 * len(added) + sum(len(f[0]) for f, _ in added) // 16)
            found += added
        return found

    def number(self, word: Word) -> int | Unknown:
        expression = Value(tuple(fragment for fragment, _ in self.pieces(word.parts, quoted=True)))
        return calculate(self._shell, expression, word.span)

    def separators(self) -> str | Unknown:
        value = self._shell.variables.element("IFS", 0)
        return " \t\n" if value is None else value.first_unknown or value.masked

    def _split(self, pieces: list[Piece]) -> list[Field]:
        if any(kind is Kind.EXPANDED for _, kind in pieces):
            separators = self.separators()
            if isinstance(separators, Unknown):
                return [Field(Value((Spread(*separators),)))]
            pieces = self._mark_separators(pieces, separators)
        fields: list[Field] = []
        current: list[Piece] = []
        after_blank = False  # blanks and one other separator beside them end a single field
        for fragment, kind in pieces:
            if kind is Kind.SEPARATOR and not current and after_blank:
                after_blank = False
            elif kind is Kind.SEPARATOR or (kind is Kind.BREAK and current):
                fields.append(self._field(current))
                current, after_blank = [], kind is Kind.BREAK
            elif kind is not Kind.BREAK:
                unquoted_unknown = kind is not Kind.QUOTED and isinstance(fragment, Unknown)
                current.append((Spread(*fragment) if unquoted_unknown else fragment, kind))
        return [*fields, self._field(current)] if current else fields

    def _mark_separators(self, pieces: list[Piece], separators: str) -> list[Piece]:
        if not separators:
            return pieces
        ifs = re.escape(separators)
        marked: list[Piece] = []
        for fragment, kind in pieces:
            if kind is not Kind.EXPANDED or isinstance(fragment, Unknown):
                marked.append((fragment, kind))
                continue
            whole = Value((fragment,))
            for match in re.finditer(f"([{ifs}])|[^{ifs}]+", fragment.text):
                self._shell.budget.step(0.25 + match.start() / 20_000)
                if match[1]:
                    marked.append((Text(""), Kind.BREAK if match[1] in " \t\n" else Kind.SEPARATOR))
                else:
                    marked += [(piece, kind) for piece in whole.slice(*match.span()).fragments]
        return marked

    def _field(self, pieces: list[Piece]) -> Field:
        value = Value(tuple(f for f, _ in pieces if not isinstance(f, Text) or f.text))
        self._shell.check_size(value)
        for fragment, kind in pieces:
            if kind is not Kind.QUOTED and isinstance(fragment, Text) and _WILDCARD.search(fragment.text):
                return Field(value, _pattern_text(pieces))
        return Field(value)


def _pattern_text(pieces: Iterable[Piece]) -> str:
    texts = ((f.text, kind) for f, kind in pieces if isinstance(f, Text))
    return "".join(escape(text) if kind is Kind.QUOTED else text for text, kind in texts)


def _expand_tildes(parts: Sequence[Part], span: Span, assignment: bool) -> Sequence[Part]:
    """A home directory is unknown. In an assignment it may also follow `=` or `:`."""
    expanded: list[Part] = []
    for index, part in enumerate(parts):
        if not isinstance(part, nodes.Literal) or part.quoted or not isinstance(part.fragment, Text):
            expanded.append(part)
            continue
        whole, done = Value((part.fragment,)), 0
        fragments: list[Fragment] = []
        for match in re.finditer(r"(?:^|(?<=[=:]))~[\w+-]*(?=[/:]|$)", part.fragment.text):
            if assignment if match.start() else index == 0:
                fragments += [
                    *whole.slice(done, match.start()).fragments,
                    Unknown("~ is a home folder", span),
                ]
                done = match.end()
        fragments += whole.slice(done).fragments
        expanded += [nodes.Literal(fragment, isinstance(fragment, Unknown)) for fragment in fragments]
    return expanded
