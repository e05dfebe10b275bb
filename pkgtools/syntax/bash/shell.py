"""The evaluator: walks the syntax tree as bash would, and runs nothing."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash import compound, nodes
from pkgtools.syntax.bash.conditions import answer_test
from pkgtools.syntax.bash.expansion import Expander
from pkgtools.syntax.bash.files import Files
from pkgtools.syntax.bash.flow import Flow, Landing, Run
from pkgtools.syntax.bash.limits import MAX_DEPTH, Budget, LimitError
from pkgtools.syntax.bash.parser import parse
from pkgtools.syntax.bash.record import Record
from pkgtools.syntax.bash.redirects import redirected, resolve_redirects
from pkgtools.syntax.bash.simple import run_simple
from pkgtools.syntax.bash.source import BashSyntaxError, Source
from pkgtools.syntax.bash.state import State, Status, as_status
from pkgtools.syntax.bash.variables import Variables

# Given the arguments after its name: its output and status, or None where they cannot be told.
Program = Callable[[tuple[Value, ...]], tuple[Value, int | None] | None]

_FRAGMENT_WEIGHT = 16  # in characters: a value of very many tiny pieces is a bomb too


class Mode(NamedTuple):
    """What the surrounding commands make of the one at hand."""

    tolerant: bool = False
    condition: bool = False
    muted: bool = False  # standard output goes elsewhere
    captured: bool = False  # inside a command substitution
    loops: tuple[tuple[Landing, Landing], ...] = ()  # for `break` and `continue`, innermost last
    on_return: Landing | None = None
    on_exit: Landing | None = None


class Shell:
    def __init__(self, files: Files, programs: Mapping[str, Program] | None = None) -> None:
        self.files = files
        self.programs = dict(programs or {})
        # Whether a variable that the script has not set is unknown, and not simply unset.
        self.is_inherited: Callable[[str], bool] = lambda name: False
        # In a build that succeeds, `cd x && make` reaches make; metadata may assume no such thing.
        self.assume_success = False
        self.state = State()
        self.status: Status = 0
        self.substitution_status: Status = 0
        self.exit_reached: bool | Unknown = False  # whether the latest outermost command ended in `exit`
        self.mode = Mode()
        # How bash lays out a function for `declare -f` is unknown as text, but `eval` can take this instead.
        self.listings: dict[Unknown, Value] = {}
        self.budget = files.budget = Budget()
        self.flow = Flow(self)
        self.record = Record()
        self.variables = Variables(self)
        self.expander = Expander(self)
        self._depth = 0

    def load(self, script: Value) -> nodes.Block:
        """Parse a script from outside, whose size adds to the budget."""
        source = Source(script)
        self.budget.steps += len(source.text)
        return parse(source)

    def start(self, run: Run) -> Status:
        """Run something as the outermost command."""
        landing = Landing(failure_is_fatal=True)

        def to_the_end() -> Status:
            self.exit_reached = True
            status = run()
            self.exit_reached = landing.early[0].why if landing.early else False
            return status

        try:
            with self.within(self.mode._replace(on_exit=landing)):
                return self.flow.until(landing, to_the_end)
        except RecursionError:
            raise LimitError(self.budget.span, "this is nested too deeply") from None

    def run_file(self, tree: nodes.Block) -> Status:
        """Run a parsed file as the outermost `source`."""
        return self.start(functools.partial(self.returnable, functools.partial(self.run, tree)))

    def returnable(self, run: Run) -> Status:
        landing = Landing()
        with self.within(self.mode._replace(on_return=landing)):
            return self.flow.until(landing, run)

    def run(self, node: nodes.Node) -> Status:
        self.budget.step()
        if isinstance(node, nodes.Simple):
            self.budget.span = node.span
            self.status = run_simple(self, node)
        else:
            with self.deeper():
                self.status = self._compound(node)
        return self.status

    def _compound(self, node: nodes.Node) -> Status:
        match node:
            case nodes.Block():
                status: Status = 0
                for statement in node.statements:
                    status = self.run(statement)
                return status
            case nodes.Function():
                self.state.functions[node.name] = node
                return 0
            case nodes.Subshell():
                return self.subshell(functools.partial(self.run, node.body))
            case nodes.Test():
                return answer_test(self, node)
            case nodes.Arithmetic():
                self.budget.span = node.expression.span
                number = self.expander.number(node.expression)
                return as_status(number if isinstance(number, Unknown) else number != 0)
            case nodes.Redirected():
                streams = resolve_redirects(self, node.redirects)
                span = node.redirects[0].target.span
                if streams.reads or streams.writes:
                    self.record.command([Value.of(":")], span, reads=streams.reads, writes=streams.writes)
                return redirected(self, streams, functools.partial(self.run, node.body))
        return compound.run(self, node)

    def evaluate(self, script: Value, span: Span) -> Status:
        """Run text that the script came up with: `eval`, `source`, `sh -c`."""
        source = Source(script, span)
        self.budget.step(len(source.text) / 8)
        try:
            return self.run(parse(source))
        except BashSyntaxError as error:
            return self.give_up(f"syntax error: {error.problem}", error.span)

    def call(self, function: nodes.Function, arguments: Sequence[Value] = ()) -> Status:
        outer = self.state.arguments
        landing = Landing(failure_is_fatal=self._failure_is_fatal)
        self.state.scopes.append({})
        self.state.arguments = arguments
        try:
            with self.within(self.mode._replace(on_return=landing, loops=())):
                return self.flow.until(landing, functools.partial(self.run, function.body))
        finally:
            self.state.scopes.pop()
            self.state.arguments = outer

    def subshell(self, run: Run) -> Status:
        output, status = self._apart(run, self.mode)
        self.write(output)
        return status

    def capture(self, run: Run) -> tuple[Value, Status]:
        return self._apart(run, self.mode._replace(muted=False, captured=True))

    def _apart(self, run: Run, mode: Mode) -> tuple[Value, Status]:
        outer, self.state = self.state, self.flow.fork()
        self.state.output = []
        landing = Landing(failure_is_fatal=self._failure_is_fatal and not mode.captured)
        on_return = landing if mode.on_return else None
        with self.within(mode._replace(on_exit=landing, on_return=on_return, loops=())):
            status = self.flow.until(landing, run)
        inner, self.state = self.state, outer
        outer.input = inner.input
        if inner.opaque and not outer.opaque:
            return Value((*inner.output, inner.opaque)), inner.opaque
        return Value(tuple(inner.output)), status

    def substitute(self, node: nodes.Substitution) -> Value:
        span = self.budget.span
        output, self.status = self.capture(functools.partial(self.run, node.body))
        self.substitution_status, self.budget.span = self.status, span
        if node.opener != "$(":
            return self.files.pipe(output, node.span)
        self.check_size(output)
        trimmed = output.slice(0, len(output.masked.rstrip("\n")))
        return Value(
            tuple(
                Unknown(f.reason, f.span or node.span) if isinstance(f, Unknown) else f
                for f in trimmed.fragments
            )
        )

    def write(self, value: Value) -> None:
        if not self.mode.muted:
            self.state.write(value)

    def give_up(self, reason: str, span: Span | None = None) -> Unknown:
        """Something happened whose effects cannot be followed."""
        unknown = Unknown(reason, span or self.budget.span)
        self.state.opaque = self.state.opaque or unknown
        self.record.gave_up(span or self.budget.span, reason)
        return unknown

    def check_size(self, value: Value) -> None:
        size = sum(len(fragment[0]) for fragment in value.fragments)
        self.budget.check_length(max(size, _FRAGMENT_WEIGHT * len(value.fragments)))
        self.budget.handle(len(value.fragments) + size // 64)

    @property
    def _failure_is_fatal(self) -> bool:
        mode = self.mode
        return self.assume_success and not (mode.tolerant or mode.condition or mode.captured)

    @contextlib.contextmanager
    def within(self, mode: Mode) -> Iterator[None]:
        outer, self.mode = self.mode, mode
        try:
            yield
        finally:
            self.mode = outer

    @contextlib.contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise LimitError(self.budget.span, f"this recurses or nests more than {MAX_DEPTH} deep")
            yield
        finally:
            self._depth -= 1
