"""One call of a stand-in: its arguments and input, all known or else declined."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash.source import computed
from pkgtools.syntax.bash.state import EMPTY, Status

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell


class CannotTell(Exception):
    """The result is unknown: because of `cause`, or because this use of the program is not evaluated."""

    def __init__(self, cause: Unknown | None = None) -> None:
        self.cause = cause


def known(value: Value) -> str:
    if value.first_unknown:
        raise CannotTell(value.first_unknown)
    return value.masked


def integer(text: str) -> int:
    if not (text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19):
        raise CannotTell
    return int(text)


def each_option(arguments: Sequence[str], letters: str) -> Iterator[tuple[str, str]]:
    """Options as (letter, value) and operands as ("", text). `letters` is in getopt's notation."""
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            yield from (("", operand) for operand in remaining)
        elif argument == "-" or not argument.startswith("-"):
            yield "", argument
        else:
            for index, letter in enumerate(argument[1:], 2):
                if letter == ":" or letter not in letters:
                    raise CannotTell
                if f"{letter}:" not in letters:
                    yield letter, ""
                elif (value := argument[index:] or next(remaining, None)) is None:
                    raise CannotTell
                else:
                    yield letter, value
                    break


def parse_options(arguments: Sequence[str], letters: str) -> tuple[dict[str, str], list[str]]:
    pairs = list(each_option(arguments, letters))
    return {letter: value for letter, value in pairs if letter}, [
        text for letter, text in pairs if not letter
    ]


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def join_lines(lines: Sequence[str]) -> str:
    return "".join(line + "\n" for line in lines)


class Call:
    def __init__(self, shell: "Shell", name: str, values: Sequence[Value], span: Span) -> None:
        self.shell = shell
        self.budget = shell.budget
        self.name = name
        self.values = values
        self.span = span
        self.status: Status = 0
        self._piped = EMPTY

    @property
    def arguments(self) -> list[str]:
        return [known(value) for value in self.values]

    def read(self, names: Sequence[str] = ()) -> str:
        """The named files one after the other, or standard input."""
        state = self.shell.state
        texts = []
        for name in names or ["-"]:
            if name != "-":
                texts.append(known(self.shell.files.content(computed(name, self.span), state.in_folder)))
            elif state.input is None:
                raise CannotTell
            else:
                self._piped, state.input = state.input, EMPTY
                texts.append(known(self._piped))
        self.budget.handle(sum(len(text) // 8 + text.count("\n") for text in texts))
        return "".join(texts)

    def as_value(self, result: str | Value) -> Value:
        """A result that was only cut out of the input keeps its spans."""
        if isinstance(result, Value):
            return result
        line, piped = result.removesuffix("\n"), self._piped.masked
        if self.name in ("cat", "cut", "grep", "head", "tail") and line and piped.count(line) == 1:
            start = piped.index(line)
            return self._piped.slice(start, start + len(line)) + Value.of(result[len(line) :])
        return computed(result, self.span)
