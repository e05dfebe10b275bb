"""Decides which hot functions are leaks, and how sure that is."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pkgtools.audit.x86.image import PROGRAM_START
from pkgtools.audit.x86.program import Program
from pkgtools.audit.x86.spread import Spread

EXPORTED = "exported"
_FEW = 3


class Leak(NamedTuple):
    chain: tuple[int, ...]  # from the entry point to the hot function
    entry: str  # why the chain's first function runs; empty if no way in was found
    certain: bool
    through_pointer: bool = False

    @property
    def function(self) -> int:
        return self.chain[-1]


def find_leaks(program: Program) -> list[Leak]:
    """Certain leaks come first, and among them those that strike at load time."""
    if not program.hot.functions:
        return []
    leaks: dict[int, Leak] = {}
    for leak in _candidates(program):
        known = leaks.get(leak.function)
        if known is None or _weight(leak) < _weight(known):
            leaks[leak.function] = leak
    return sorted(leaks.values(), key=_weight)


def _weight(leak: Leak) -> tuple[bool, bool, bool]:
    return not leak.certain, leak.entry in (EXPORTED, ""), not leak.entry


def _candidates(program: Program) -> Iterator[Leak]:
    hot, has_checks = program.hot.functions, program.checks.exist
    unmarked = [function for function in hot if not program.names_an_isa(function)]
    # Nobody writes a kernel as an inline function with a general name, or with only everyday instructions.
    accidents = [function for function in unmarked if not hot[function] or program.is_shared_copy(function)]

    suspected = Spread(program, cautious=True, pointers=False)
    called = _exact(suspected, list(hot))
    chains = list(_chains(called))
    # A library may export a kernel and leave the check to its caller, or export kernels that it never uses.
    offered = {
        chain
        for chain, entry in chains
        if has_checks and entry == EXPORTED and len(chain) == 1 and hot[chain[0]]
    }
    for chain, entry in chains:
        if chain not in offered or len(offered) * 4 >= len(hot) or len(offered) <= _FEW:
            yield Leak(chain, entry, certain=chain not in offered)

    possibly_called = Spread(program, cautious=False, pointers=False, also=suspected.exposed)
    for chain, entry in _chains(_exact(possibly_called, accidents)):
        if chain not in offered:
            yield Leak(
                chain,
                entry,
                certain=entry not in (EXPORTED, PROGRAM_START) or _is_plain_copy(program, chain[-1]),
            )

    for cautious, seeds in ((False, accidents), (True, unmarked)):
        pointed_to = Spread(program, cautious=cautious, pointers=True, also=suspected.exposed)
        for chain, entry in _chains(_exact(pointed_to, seeds)):
            chosen = any(program.image.is_code(link) and program.checks.is_aware(link) for link in chain[:-1])
            copy = _is_plain_copy(program, chain[-1])
            # Static initialisers register kernels for a dispatcher to pick from later.
            if len(chain) > 1 and (chosen or copy or entry != ".init_array"):
                yield Leak(chain, entry, certain=(chosen and cautious) or copy, through_pointer=True)

    if not has_checks:
        for function in unmarked:
            callers = [use for use in program.references.uses(function) if use.user not in hot]
            guarded = all(use.is_call for use in callers)
            if not _serves_marked_code(program, function):
                yield Leak(
                    (function,), "", certain=not (hot[function] and callers and guarded and len(hot) <= _FEW)
                )


def _exact(rough: Spread, hot: list[int]) -> Spread:
    rough.run(hot)
    matters = set(_walk(rough)[0])
    exact = Spread(rough.program, rough.cautious, rough.pointers, rough.also, within=matters)
    exact.elsewhere = rough.exposed.keys() - matters
    exact.run(hot)
    return exact


def _is_plain_copy(program: Program, function: int) -> bool:
    return program.is_shared_copy(function) and not program.hot.functions[function]


def _serves_marked_code(program: Program, function: int) -> bool:
    """Whether all ways to the function pass one that bears an ISA's name."""
    seen, pending = {function}, [function]
    while pending and len(seen) < 64:
        users = {use.user for use in program.references.uses(pending.pop())}
        if not users:
            return False
        pending += [user for user in users - seen if not program.names_an_isa(user)]
        seen |= users
    return not pending


def _walk(spread: Spread) -> tuple[dict[int, int | None], dict[int, str]]:
    """The step before each function on the shortest way to it, from load time if there is one; and the entries."""
    program, exposed = spread.program, spread.exposed
    at_load = {root: why for root, why in program.image.load_roots.items() if root in exposed}
    exported = {
        root: EXPORTED for root in sorted(program.image.exported & exposed.keys()) if _is_entry(program, root)
    }
    came_from: dict[int, int | None] = {}
    for roots in (at_load, exported):
        pending = deque(root for root in roots if root not in came_from)
        came_from |= dict.fromkeys(pending)
        while pending:
            link = pending.popleft()
            for following in exposed[link]:
                if following not in came_from:
                    came_from[following] = link
                    pending.append(following)
    return came_from, exported | at_load


def _chains(spread: Spread) -> Iterator[tuple[tuple[int, ...], str]]:
    came_from, entries = _walk(spread)
    for function in came_from:
        if function in spread.exposed[function]:
            chain = [function]
            while (previous := came_from[chain[-1]]) is not None:
                chain.append(previous)
            yield tuple(reversed(chain)), entries[chain[-1]]


def _is_entry(program: Program, function: int) -> bool:
    """An export that the file uses itself is judged by those uses: most libraries export their kernels too."""
    symbol = program.image.symbol(function)
    if symbol is None or program.names_an_isa(function) or (symbol.weak and program.checks.exist):
        return False
    return not any(program.references.uses(function))
