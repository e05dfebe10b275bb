"""Lists, pipelines, conditionals and loops."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pkgtools.core.values import Unknown, Value
from pkgtools.syntax.bash import nodes
from pkgtools.syntax.bash.conditions import matches
from pkgtools.syntax.bash.flow import Landing, Run
from pkgtools.syntax.bash.state import Status, scalar, spread_in

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

# Commands whose status is an answer; that of any other is success or a fault.
_QUESTIONS = frozenset(
    {"[", "test", "command", "type", "which", "hash", "grep", "egrep", "fgrep", "cmp", "diff", "expr"}
    | {"pkg-config", "pkgconf", "pacman", "dpkg", "dpkg-query", "dpkg-vendor", "dpkg-architecture"}
    | {"in_array", "check_option", "check_buildoption", "check_buildenv", "read", "let"}
)
_ROUND_STEPS = (
    25  # no real script goes round a `while` thousands of times, so an endless one is stopped early
)
_REACTIONS = frozenset({"", "export", "break", "continue", "return", "exit", "false"})
_FAILURES = frozenset({"exit", "return", "false", "die"})


def run(shell: "Shell", node: nodes.Node) -> Status:
    match node:
        case nodes.AndOr():
            return _and_or(shell, node)
        case nodes.Pipeline():
            return _pipeline(shell, node)
        case nodes.If():
            return _if(shell, node.branches, node.otherwise)
        case nodes.Case():
            return _case(shell, shell.expander.value(node.word), node.items)
        case nodes.For():
            return _for(shell, node)
        case nodes.While():
            return _while(shell, node)
    raise TypeError(f"{type(node).__name__} is no compound command")


def _ask(shell: "Shell", node: nodes.Node) -> Status:
    with shell.within(shell.mode._replace(condition=True)):
        return shell.run(node)


def _raw_words(node: nodes.Simple) -> list[str]:
    return [word.raw for word in node.words if isinstance(word, nodes.Word)] or [""]


def _is_question(shell: "Shell", node: nodes.Node) -> bool:
    if isinstance(node, nodes.Pipeline):
        return node.negated or _is_question(shell, node.commands[-1])
    if isinstance(node, nodes.Simple):
        name = _raw_words(node)[0]
        silenced = any(redirect.target.raw == "/dev/null" for redirect in node.redirects)
        return silenced or name in _QUESTIONS or name in shell.state.functions
    if isinstance(node, nodes.Subshell):
        return _is_question(shell, node.body.statements[-1])
    if isinstance(node, nodes.Block):
        return _is_question(shell, node.statements[-1])
    if isinstance(node, nodes.AndOr):
        return _is_question(shell, node.commands[-1])
    return isinstance(node, nodes.Test | nodes.Arithmetic)


def _is_reaction(node: nodes.Node) -> bool:
    """Whether a command only makes sense if the one before it can fail, as in `probe && found=1`."""
    if isinstance(node, nodes.Block):
        return _is_reaction(node.statements[-1])
    return isinstance(node, nodes.Simple) and _raw_words(node)[0] in _REACTIONS


def _fails(node: nodes.Node) -> bool:
    """Whether the right side of `||` passes the failure on, as `{ echo no; exit 1; }` does."""
    if isinstance(node, nodes.Subshell):
        return _fails(node.body)
    if isinstance(node, nodes.Block):
        return _fails(node.statements[-1])
    if isinstance(node, nodes.AndOr):
        return _fails(node.commands[-1])
    return (
        isinstance(node, nodes.Simple) and (words := _raw_words(node))[0] in _FAILURES and words[1:] != ["0"]
    )


def _and_or(shell: "Shell", node: nodes.AndOr) -> Status:
    commands, operators = node
    last_rescue = max((i for i, operator in enumerate(operators) if operator == "||"), default=-1)
    rescued = last_rescue >= 0 and not _fails(commands[-1])
    outer = shell.mode

    def member(index: int, status_before: Status) -> Status:
        asked = index < len(operators) and _is_question(shell, commands[index])
        tolerant = outer.tolerant or (rescued and index <= last_rescue)
        shell.status = status_before
        with shell.within(outer._replace(tolerant=tolerant, condition=outer.condition or asked)):
            return shell.run(commands[index])

    status = member(0, shell.status)
    answered = not shell.assume_success or outer.condition
    for index, operator in enumerate(operators, 1):
        both = operator == "&&"
        if not isinstance(status, Unknown):
            status = member(index, status) if (status == 0) == both else status
            continue
        is_last = index == len(operators)
        answered |= _is_question(shell, commands[index - 1]) or (is_last and _is_reaction(commands[index]))
        if last_rescue < 0 and not answered:
            result = member(index, 0)
            status = result or status
        else:
            skipped = (1 if isinstance(commands[0], nodes.Test) else status) if both else 0
            ways: list[Run] = [partial(member, index, 0 if both else status), partial(_constant, skipped)]
            status = shell.flow.one_of(status, ways, doubtful=answered or not both)
    return status


def _constant(status: Status) -> Status:
    return status


def _pipeline(shell: "Shell", node: nodes.Pipeline) -> Status:
    if node.negated:
        status = _ask(shell, node._replace(negated=False) if node.commands[1:] else node.commands[0])
        return status if isinstance(status, Unknown) else int(not status)
    outer = shell.state.input
    statuses = []
    for command in node.commands[:-1]:
        shell.state.input, status = shell.capture(partial(shell.run, command))
        statuses.append(status)
    statuses.append(shell.subshell(partial(shell.run, node.commands[-1])))
    shell.state.input = outer and Value.unknown("a pipeline may have read this input", shell.budget.span)
    if "pipefail" in shell.state.options:
        return next((status for status in reversed(statuses) if status != 0), 0)
    return statuses[-1]


def _if(
    shell: "Shell", branches: Sequence[tuple[nodes.Block, nodes.Block]], otherwise: nodes.Block
) -> Status:
    for index, (condition, body) in enumerate(branches):
        status = _ask(shell, condition)
        if isinstance(status, Unknown):
            rest = nodes.If(tuple(branches[index + 1 :]), otherwise)
            return shell.flow.one_of(status, [partial(shell.run, body), partial(shell.run, rest)])
        if status == 0:
            return shell.run(body)
    return shell.run(otherwise)


def _case(shell: "Shell", subject: Value, items: Sequence[nodes.CaseItem]) -> Status:
    ways: list[Run] = []
    why = None
    for index, item in enumerate(items):
        answers = (matches(subject, shell.expander.pattern(word)) for word in item.patterns)
        possible = [answer for answer in answers if answer]
        if possible:
            ways.append(partial(_case_body, shell, subject, items[index:]))
        if True in possible:
            break
        why = why or next((answer for answer in possible if isinstance(answer, Unknown)), None)
    else:
        ways.append(lambda: 0)
    return shell.flow.one_of(why, ways) if why else ways[0]()


def _case_body(shell: "Shell", subject: Value, items: Sequence[nodes.CaseItem]) -> Status:
    status: Status = 0
    for index, item in enumerate(items):
        status = shell.run(item.body)
        if item.terminator == ";;&":
            with shell.deeper():
                return _case(shell, subject, items[index + 1 :]) or status
        if item.terminator == ";;":
            break
    return status


def _round(shell: "Shell", end: Landing, body: nodes.Node) -> Status:
    following = Landing()
    with shell.within(shell.mode._replace(loops=(*shell.mode.loops, (end, following)))):
        return shell.flow.until(following, partial(shell.run, body))


def _for(shell: "Shell", node: nodes.For) -> Status:
    shell.budget.span = node.span
    values = shell.state.arguments if node.words is None else shell.expander.words(node.words)
    end = Landing()

    def once(value: Value) -> Status:
        if shell.variables.is_reference(node.name):
            shell.state.scope_of(node.name)[node.name] = scalar(value, "n", node.span)
        else:
            shell.variables.assign(node.name, value, node.span)
        return _round(shell, end, node.body)

    def every() -> Status:
        status: Status = 0
        for value in values:
            unknown = spread_in([value])
            status = shell.flow.repeatedly(unknown, partial(once, value)) if unknown else once(value)
        return status

    return shell.flow.until(end, every)


def _while(shell: "Shell", node: nodes.While) -> Status:
    end = Landing()

    def body() -> Status:
        status = _round(shell, end, node.body)
        if node.step:
            shell.run(node.step)
        return status

    def ask() -> Status:
        with shell.within(shell.mode._replace(condition=True)):
            return _round(shell, end, node.condition)

    def another_round() -> Status:
        body()
        return ask()

    def every() -> Status:
        status: Status = 0
        doubts = shell.flow.doubts
        while (answer := ask()) == 0:
            if shell.flow.doubts > doubts:  # an earlier round may have left the loop
                answer = Unknown("it is unknown when this loop ends", shell.budget.span)
                break
            shell.budget.step(_ROUND_STEPS)
            status = body()
        return shell.flow.repeatedly(answer, another_round) if isinstance(answer, Unknown) else status

    if node.start:
        shell.run(node.start)
    return shell.flow.until(end, every)
