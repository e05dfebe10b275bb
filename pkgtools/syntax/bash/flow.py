"""Control flow under conditions that cannot be evaluated: run every way, and keep what they agree on."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pkgtools.core.values import Unknown
from pkgtools.syntax.bash.state import State, Status

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

Run = Callable[[], Status]


class _Outcome(NamedTuple):
    state: State
    status: Status
    why: Unknown


class Landing:
    """Where `break`, `continue`, `return` or `exit` leads."""

    def __init__(self, *, failure_is_fatal: bool = False) -> None:
        self.failure_is_fatal = failure_is_fatal  # a build that succeeds never came here with a failure
        self.early: list[_Outcome] = []  # those that may have jumped here already
        self.scope_count = 0


class Jump(Exception):
    def __init__(self, landing: Landing, status: Status) -> None:
        self.landing = landing
        self.status = status

    @property
    def is_fatal(self) -> bool:
        return self.landing.failure_is_fatal and self.status != 0


class Flow:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self.doubts = 0  # the reasons why the command at hand may not be reached

    def fork(self) -> State:
        self._shell.budget.handle(self._shell.state.size // 4)
        return self._shell.state.copy()

    def perhaps(self, why: Unknown, action: Callable[[], object]) -> None:
        def run() -> Status:
            action()
            return 0

        self.one_of(why, [run, lambda: 0])

    def one_of(self, why: Unknown, ways: Sequence[Run], *, doubtful: bool = True) -> Status:
        shell = self._shell
        start, status = shell.state, shell.status
        outcomes: list[_Outcome] = []
        jumps: list[tuple[Jump, State]] = []
        self.doubts += doubtful
        for run in ways:
            shell.state, shell.status = start, status
            shell.state = self.fork()
            try:
                result = run()
                outcomes.append(_Outcome(shell.state, result, why))
            except Jump as jump:
                jumps.append((jump, shell.state))
        self.doubts -= doubtful
        jumps.sort(key=lambda entry: not entry[0].is_fatal)
        last = None if outcomes else jumps.pop()
        for early, state in jumps:
            self._defer(early, state, why)
        if last:
            shell.state = last[1]
            raise last[0]
        return self._merge(outcomes)

    def repeatedly(self, why: Unknown, run: Run) -> Status:
        """Any number of rounds: repeat until a round leaves nothing known that it could change."""
        shell = self._shell
        recording = shell.record.enabled
        try:
            while True:
                before = shell.state
                self.one_of(why, [lambda: 0, run])
                if (shell.state.scopes, shell.state.arguments) == (before.scopes, before.arguments):
                    return why
                shell.record.enabled = False
        finally:
            shell.record.enabled = recording

    def until(self, landing: Landing, run: Run) -> Status:
        """Run up to the place where `landing` is, and take in every path that arrives there."""
        shell = self._shell
        landing.scope_count = len(shell.state.scopes)
        status: Status | None = None
        try:
            status = run()
        except Jump as jump:
            if jump.landing is landing:
                status = jump.status
            elif landing.early:
                self._defer(jump, shell.state, landing.early[0].why)
            else:
                raise
        outcomes, landing.early = landing.early, []
        self.doubts -= len(outcomes)
        if status is None:
            return self._merge(outcomes)
        return (
            self._merge([*outcomes, _Outcome(shell.state, status, outcomes[0].why)]) if outcomes else status
        )

    def _defer(self, jump: Jump, state: State, why: Unknown) -> None:
        if not jump.is_fatal:
            del state.scopes[jump.landing.scope_count :]
            jump.landing.early.append(_Outcome(state, jump.status, why))
            self.doubts += 1

    def _merge(self, outcomes: Sequence[_Outcome]) -> Status:
        shell = self._shell
        shell.state, status, _ = outcomes[0]
        for other in outcomes[1:]:
            shell.budget.handle(shell.state.size)
            shell.state.merge(other.state, other.why, shell.variables.inherited)
            status = status if status == other.status else other.why
        return status
