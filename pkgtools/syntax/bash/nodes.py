"""The syntax tree."""

from typing import NamedTuple, TypeAlias

from pkgtools.core.values import Fragment, Span, Value


class Literal(NamedTuple):
    fragment: Fragment
    quoted: bool = False


class DoubleQuoted(NamedTuple):
    parts: "tuple[Part, ...]"


class Parameter(NamedTuple):
    """`$name` or `${...}`. An empty name is a bad substitution, which bash reports only when it runs."""

    name: str
    span: Span
    braced: bool = False
    prefix: str = ""  # `#` or `!`
    subscript: "Word | None" = None
    operator: str = ""
    operands: "tuple[Word, ...]" = ()


class Substitution(NamedTuple):
    body: "Block"
    span: Span
    opener: str = "$("  # or `<(`, `>(`


class Arithmetic(NamedTuple):
    """`$((...))` in a word, or `((...))` as a command."""

    expression: "Word"


Part: TypeAlias = Literal | DoubleQuoted | Parameter | Substitution | Arithmetic


class Word(NamedTuple):
    parts: tuple[Part, ...]
    span: Span
    raw: str  # as written


class Element(NamedTuple):
    key: Word | None
    word: Word


class Assign(NamedTuple):
    name: str
    subscript: Word | None
    append: bool
    value: Word  # for an array, only its place and text
    elements: tuple[Element, ...] | None
    span: Span


class Redirect:
    """Mutable, since a here-document's text comes lines after its operator."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Simple(NamedTuple):
    assignments: tuple[Assign, ...]
    words: tuple[Word | Assign, ...]  # `declare` and its kin take assignments as arguments
    redirects: tuple[Redirect, ...]
    span: Span


class Pipeline(NamedTuple):
    commands: "tuple[Node, ...]"
    negated: bool


class AndOr(NamedTuple):
    commands: "tuple[Node, ...]"
    operators: tuple[str, ...]


class Block(NamedTuple):
    statements: "tuple[Node, ...]"


class Subshell(NamedTuple):
    body: Block


class If(NamedTuple):
    branches: tuple[tuple[Block, Block], ...]
    otherwise: Block


class For(NamedTuple):
    name: str
    words: tuple[Word, ...] | None
    body: Block
    span: Span


class While(NamedTuple):
    """Also `until`, and `for ((start; condition; step))`."""

    condition: "Node"
    body: Block
    start: Arithmetic | None = None
    step: Arithmetic | None = None


class CaseItem(NamedTuple):
    patterns: tuple[Word, ...]
    body: Block
    terminator: str


class Case(NamedTuple):
    word: Word
    items: tuple[CaseItem, ...]


class Function(NamedTuple):
    name: str
    body: "Node"
    text: Value  # the whole definition


class Test(NamedTuple):
    """One question inside `[[ ]]`, whose `!`, `&&` and `||` are parsed as those between commands."""

    operator: str
    operands: tuple[Word, ...]


class Redirected(NamedTuple):
    body: "Node"
    redirects: tuple[Redirect, ...]


Node: TypeAlias = (
    Simple
    | Pipeline
    | AndOr
    | Block
    | Subshell
    | If
    | For
    | While
    | Case
    | Function
    | Test
    | Arithmetic
    | Redirected
)
