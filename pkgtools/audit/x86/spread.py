"""Works back from hot functions, to all the code that can run into one whatever the CPU checks answer."""

from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from pkgtools.audit.x86.flow import CPU, STATE, Event, Flow
from pkgtools.audit.x86.program import Program
from pkgtools.audit.x86.references import MAX_TABLE, Use

_DISPATCHER, _UNNAMED_TABLE = 1024, 256  # bytes
# Code that more functions than this lead to is no kernel behind one flag in an object.
_FEW_LINKS = 100
_FEW_CALLERS = 4


@dataclass
class Spread:
    """`exposed` maps a function or table to those through which it is exposed; a hot function, to itself."""

    program: Program
    # Take a test of any flag for a CPU check: a guard that was missed is likelier than a leaked kernel.
    cautious: bool
    # Follow vtables and function pointers, and not only calls.
    pointers: bool
    # Exposed for other reasons. They close the other side of a CPU check, but are not spread again.
    also: Container[int] = ()
    # Looking into functions is slow, so a rough run takes most as unguarded. Within these, a run is exact.
    within: Collection[int] | None = None
    exposed: dict[int, list[int]] = field(default_factory=dict)
    _hot_throughout: set[int] = field(default_factory=set)

    def run(self, hot: Iterable[int]) -> Self:
        pending: deque[int] = deque()
        for function in hot:
            if self.within is not None and function not in self.within:
                continue
            if self.within is None or not self.program.checks.is_aware(function):
                self._hot_throughout.add(function)
            elif self._blame(function) != function:
                continue
            self.exposed[function] = [function]
            pending.append(function)
        while pending:
            callee = pending.popleft()
            for user, through in self._exposed_by(callee):
                if user not in self.exposed:
                    self.exposed[user] = []
                    pending.append(user)
                if through not in self.exposed[user][-8:]:
                    self.exposed[user].append(through)
        return self

    def depends_on(self, link: int) -> Iterator[int]:
        """All that an exact verdict on this link may need: both sides of its CPU checks, too."""
        yield from self.exposed.get(link, ())
        if (
            link in self.exposed
            and self.program.checks.is_aware(link)
            and (flow := self.program.checks.flow(link))
        ):
            for event in flow.all_events():
                choices = [] if event.is_call else self._choices(event.target)
                yield from filter(self._is_exposed, (event.target, *choices))

    def _exposed_by(self, callee: int) -> Iterator[tuple[int, int]]:
        program = self.program
        # What bears an ISA's name is for its callers to guard; only a plain call can show that they do not.
        if (self.pointers or not self.cautious) and program.names_an_isa(callee):
            return
        uses = program.references.uses(callee)
        exact = self.within is not None
        takers = (
            use.user for use in uses if not use.is_call and (exact or not self._is_slow_to_judge(use.user))
        )
        dispatched = self.pointers and any(map(self.program.checks.is_aware, takers))
        for use in uses:
            if not (use.is_call or self.pointers) or not self._concerns(use.user):
                continue
            through: int | None = callee
            if not exact and self._is_slow_to_judge(use.user):
                through = callee if use.is_call or self._is_plain_use(use, callee) else None
            elif self.program.checks.is_aware(use.user):
                through = self._blame_choice(use.user) if self.pointers else self._blame(use.user)
            elif use.is_call and exact and (self.cautious or len(self.within or ()) <= _FEW_LINKS):
                through = self._blame(use.user)
            elif not use.is_call and (dispatched or not self._is_plain_use(use, callee)):
                through = None
            if through is not None:
                yield use.user, through

    def _concerns(self, user: int) -> bool:
        if user in self._hot_throughout or (self.within is not None and user not in self.within):
            return False
        # A kernel may use whatever it likes; if it is exposed itself, the cautious run says so.
        is_kernel = self.program.hot.functions.get(user, False) or self.program.names_an_isa(user)
        return not is_kernel or (self.cautious and not self.pointers)

    def _is_slow_to_judge(self, user: int) -> bool:
        """Dispatchers are short and plain. Other functions can wait until they are known to matter."""
        program = self.program
        if not program.image.is_code(user):
            return False
        return (
            program.image.size(user) > _DISPATCHER
            or user in program.hot.functions
            or program.names_an_isa(user)
        )

    def _is_plain_use(self, use: Use, target: int) -> bool:
        """Whether the address is taken to be called, not to be offered to a dispatcher."""
        image, checks = self.program.image, self.program.checks
        if not image.is_code(use.user):
            # A class with a method such as supported() is one of several to choose from.
            return not (image.is_vtable(use.user) and any(map(checks.is_aware, self._entries(use.user))))
        if self.cautious and not image.is_vtable(target):
            return False
        if self.within is None:
            return True
        flow = checks.flow(use.user)
        if flow is None or self._shares_data_with_checks(flow):
            return False
        if image.is_vtable(target) and self._constructs_for_checks(use.user):
            return False
        if any(event.is_call and checks.is_aware(event.target) for event in flow.all_events()):
            return False
        guards = CPU | STATE if self.cautious else CPU
        return (
            self._play(flow, guards, lambda index, event: event.target in (target, target - 16)) is not None
        )

    def _shares_data_with_checks(self, flow: Flow) -> bool:
        image = self.program.image
        return any(
            self.program.checks.can_see(at) for at in flow.shared if not image.is_code(at) and at < image.end
        )

    def _constructs_for_checks(self, constructor: int) -> bool:
        """A constructor that was not inlined: its few callers know which object it is for."""
        callers = {use.user for use in self.program.references.uses(constructor)}
        if not 0 < len(callers) <= _FEW_CALLERS or not all(map(self.program.image.is_code, callers)):
            return False
        flows = map(self.program.checks.flow, callers)
        return all(flow and self._shares_data_with_checks(flow) for flow in flows)

    def _blame(self, function: int) -> int | None:
        """The callee, or the function itself, that cannot be avoided."""
        flow = self.program.checks.flow(function)
        if flow is None:
            return None

        def is_exposed(index: int, event: Event) -> bool:
            # A callee that is told about the CPU may do the checking.
            checked = event.told_of_cpu and event.target not in self.program.hot.functions
            return (
                event.is_call and not checked and event.target != function and self._is_exposed(event.target)
            )

        own = function if function in self.program.hot.functions and not self.pointers else None
        blamed = self._play(flow, CPU | STATE if self.cautious else CPU, is_exposed, own)
        return blamed if blamed in self.exposed or blamed == own else None

    def _blame_choice(self, function: int) -> int | None:
        """In code that picks an implementation: the fallback, if that is exposed like all the others."""
        flow = self.program.checks.flow(function)
        if flow is None:
            return None
        taken = (event.target for event in flow.all_events() if not event.is_call)
        choices = {choice for address in taken for choice in self._choices(address)} - {function}
        if len(choices) > 1 and all(map(self._is_exposed, choices)):
            blamed: int | None = min(choices, key=self._rank)
        else:
            blamed = self._play(
                flow,
                CPU,
                lambda index, e: bool(flow.controls[index]) and e.is_call and self._is_exposed(e.target),
            )
        return blamed if blamed in self.exposed else None

    def _choices(self, address: int) -> list[int]:
        """The implementations that an address offers: a function, a class, or all that a table holds."""
        image = self.program.image
        if image.is_code(address):
            return [address]
        for vtable in (address + 16, address):
            if image.is_vtable(vtable) and any(self._entries(vtable)) and vtable not in image.pointers.got:
                symbol = image.symbol(vtable)
                if symbol is None or symbol.address + 16 == vtable:
                    return [vtable]
        symbol = image.symbol(address)
        end = symbol.address + symbol.size if symbol else address + _UNNAMED_TABLE
        held = image.pointers.between(address, min(end, address + MAX_TABLE))
        if not symbol and not image.pointers.between(address, address + 64):
            return []
        return [value for value in held if image.is_code(value)]

    def _entries(self, table: int) -> Iterator[int]:
        image = self.program.image
        for slot in range(table, table + MAX_TABLE, 8):
            values = image.pointers.between(slot, slot + 8)
            if not values or not image.is_code(values[0]) or slot in image.pointers.got:
                return
            yield values[0]

    def _is_exposed(self, address: int) -> bool:
        return address in self.exposed or address in self.also

    def _rank(self, address: int) -> tuple[bool, bool, bool, bool]:
        """Of the sides of a CPU check, the fallback is the one that looks least like a kernel."""
        program = self.program
        return (
            program.names_an_isa(address),
            not program.is_shared_copy(address),
            program.hot.functions.get(address, False),
            address not in self.exposed,
        )

    def _play(
        self, flow: Flow, guards: int, counts: Callable[[int, Event], bool], own: int | None = None
    ) -> int | None:
        """What the function cannot avoid, if its input is the worst and every guard answers for the best.

        A guard protects only if one of its sides is safe, so it does not matter which side means "supported".
        """
        unavoidable: dict[int, int] = {}
        hot = self.program.isa.hot
        for index, events in flow.events.items():
            if index in flow.gated:
                continue
            if own is not None and any(x.code in hot for x in flow.blocks[index].instructions):
                unavoidable[index] = own
            elif targets := [event.target for event in events if counts(index, event)]:
                unavoidable[index] = targets[0]
        order = sorted(flow.events.keys() - flow.gated, reverse=True)
        progress = bool(unavoidable)
        while progress and 0 not in unavoidable:
            progress = False
            for index in order:
                sides = flow.blocks[index].successors
                lost = [unavoidable[side] for side in sides if side in unavoidable]
                is_guard = flow.branches.get(index, 0) & guards
                if lost and index not in unavoidable and (len(lost) == len(sides) or not is_guard):
                    unavoidable[index] = min(lost, key=self._rank) if len(set(lost)) > 1 else lost[0]
                    progress = True
        return unavoidable.get(0)
