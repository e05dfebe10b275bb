"""Decides which hot functions are leaks, and how sure that is."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pkgtools.audit.x86.image import PROGRAM_START
from pkgtools.audit.x86.program import Program
from pkgtools.audit.x86.spread import Spread

EXPORTED = "exported"
_FEW = 3
_MANY_LINKS = 500  # past this, only the shortest way through pointers is looked into

Chain = tuple[int, ...]  # from an entry point to a hot function


class Leak(NamedTuple):
    chain: Chain
    entry: str  # why the chain's first function runs; empty if no way in was found
    certain: bool
    through_pointer: bool = False
    unused: bool = False  # a kernel that is exported, but probably never called

    @property
    def function(self) -> int:
        return self.chain[-1]


def find_leaks(program: Program) -> list[Leak]:
    """Certain leaks come first, and among them those that strike at load time."""
    if not program.hot.functions:
        return []
    leaks: dict[int, Leak] = {}
    for leak in _candidates(program, leaks):
        known = leaks.get(leak.function)
        if known is None or _weight(leak) < _weight(known):
            leaks[leak.function] = leak
    # Some functions were taken for hot from a glance at their middle; decoding from the start settles it.
    return sorted((x for x in leaks.values() if any(program.hot.instructions(x.function))), key=_weight)


def _weight(leak: Leak) -> tuple[bool, bool, bool, bool]:
    return not leak.certain, leak.unused, leak.entry in (EXPORTED, ""), not leak.entry


def _candidates(program: Program, found: Mapping[int, Leak]) -> Iterator[Leak]:
    hot = program.hot.functions
    unmarked = [function for function in hot if not program.names_an_isa(function)]
    # Nobody writes a kernel as an inline function with a general name, or with only everyday instructions.
    accidents = [function for function in unmarked if not hot[function] or program.is_shared_copy(function)]
    by_calls = Spread(program, cautious=True, pointers=False).run(hot)

    def chains(seeds: list[int], *, cautious: bool, pointers: bool) -> Iterator[tuple[Chain, str]]:
        settled = {x for x, leak in found.items() if leak.certain and (pointers or leak.entry != EXPORTED)}
        seeds = [seed for seed in seeds if seed not in settled]
        rough = Spread(program, cautious, pointers, also=by_calls.exposed).run(seeds)
        return _exact_chains(rough, seeds, by_calls)

    called = dict(_exact_chains(by_calls, list(hot), by_calls))
    # A library may export a kernel and leave the check to its caller. If it has many kernels that it does
    # dispatch, such exports are only unused ones; if it dispatches none, they are its ordinary code.
    offered = {c for c, entry in called.items() if entry == EXPORTED and _is_offered(program, c)}
    unused: set[Chain] = set()
    if len(offered) > _FEW and len(offered) * 4 < len(hot):
        offered = unused = {chain for chain, entry in called.items() if entry == EXPORTED and len(chain) == 1}
    for chain, entry in called.items():
        left_to_caller = (chain in offered and len(offered) < len(hot)) or (
            entry == EXPORTED and _is_by_hand(program, chain)
        )
        yield Leak(chain, entry, certain=not left_to_caller, unused=chain in unused)

    for chain, entry in chains(accidents, cautious=False, pointers=False):
        if chain not in offered:
            certain = entry not in (EXPORTED, PROGRAM_START) or _is_plain_copy(program, chain[-1])
            yield Leak(chain, entry, certain)

    for cautious, seeds in ((False, accidents), (True, unmarked)):
        for chain, entry in chains(seeds, cautious=cautious, pointers=True):
            is_fallback = any(map(program.checks.is_aware, chain[:-1]))
            is_copy = _is_plain_copy(program, chain[-1])
            # Static initialisers and plain tables also register kernels, for a dispatcher to pick from later.
            is_virtual = entry != ".init_array" and any(map(program.image.is_vtable, chain))
            if len(chain) > 1 and (is_fallback or is_copy or is_virtual or _has_hot_caller(program, chain)):
                yield Leak(chain, entry, (is_fallback and cautious) or is_copy, through_pointer=True)

    if not program.checks.exist:
        yield from _without_any_check(program, unmarked)


def _without_any_check(program: Program, unmarked: list[int]) -> Iterator[Leak]:
    hot = program.hot.functions
    for function in unmarked:
        if not _serves_marked_code(program, function):
            # A lone kernel that is only called on a condition may have a guard of another kind.
            uses = [use for use in program.references.uses(function) if use.user not in hot]
            lone = len(hot) <= _FEW and hot[function] and uses and all(use.is_call for use in uses)
            yield Leak((function,), "", certain=not lone)


def _has_hot_caller(program: Program, chain: Chain) -> bool:
    """Called from both wide and plain code, as a shared copy is."""
    callers = [use.user in program.hot.functions for use in program.references.uses(chain[-1]) if use.is_call]
    return any(callers) and not all(callers)


def _is_by_hand(program: Program, chain: Chain) -> bool:
    """Ciphers on AES-NI and the like often come with a function that tells whether they are available."""
    return program.checks.exist and all(map(program.isa.is_by_hand, program.hot.instructions(chain[-1])))


def _is_offered(program: Program, chain: Chain) -> bool:
    return program.checks.exist and len(chain) == 1 and program.hot.functions[chain[0]]


def _exact_chains(rough: Spread, seeds: list[int], by_calls: Spread) -> Iterator[tuple[Chain, str]]:
    program = rough.program
    pending = list(_walk(rough)[0])
    if rough.pointers and len(pending) > _MANY_LINKS:
        pending = [link for chain, _ in _chains(rough) for link in chain]
    matters = set(pending)
    while pending:
        link = pending.pop()
        new = {*rough.depends_on(link), *by_calls.depends_on(link)} - matters
        matters |= new
        pending += new
    exact = Spread(program, cautious=True, pointers=False, within=matters).run(program.hot.functions)
    if rough is not by_calls:
        exact = Spread(program, rough.cautious, rough.pointers, exact.exposed, matters).run(seeds)
    return _chains(exact)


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
    """The step before each link on the shortest way to it, from load time if possible; and the entries."""
    program, exposed = spread.program, spread.exposed
    at_load = {root: why for root, why in program.image.load_roots.items() if root in exposed}
    exported = {
        root: EXPORTED for root in sorted(program.image.exported & exposed.keys()) if _is_entry(program, root)
    }
    came_from: dict[int, int | None] = {}
    for roots in (at_load, exported):
        pending = deque(root for root in roots if root not in came_from)
        came_from |= dict.fromkeys(pending)
        rare: deque[int] = deque()  # error paths make poor explanations
        while pending or rare:
            link = (pending or rare).popleft()
            for following in exposed[link]:
                if following not in came_from:
                    came_from[following] = link
                    (rare if program.image.name(following).endswith(".cold") else pending).append(following)
    return came_from, exported | at_load


def _chains(spread: Spread) -> Iterator[tuple[Chain, str]]:
    came_from, entries = _walk(spread)
    for function in came_from:
        if function in spread.exposed[function]:
            chain = [function]
            while (previous := came_from[chain[-1]]) is not None:
                chain.append(previous)
            yield tuple(reversed(chain)), entries[chain[-1]]


def _is_entry(program: Program, function: int) -> bool:
    """An export that the file uses itself is judged by those uses: libraries export their kernels too."""
    symbol = program.image.symbol(function)
    if symbol is None or program.names_an_isa(function) or (symbol.weak and program.checks.exist):
        return False
    return not any(program.references.uses(function))
