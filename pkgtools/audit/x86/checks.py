"""Finds a file's CPU checks: from cpuid, to the functions and variables that pass its answers on."""

import heapq
from collections.abc import Iterable, Iterator

from iced_x86 import FlowControl

from pkgtools.audit.x86 import names
from pkgtools.audit.x86.blocks import Block, read_blocks
from pkgtools.audit.x86.flow import CPU, Flow, Knowledge
from pkgtools.audit.x86.image import Image
from pkgtools.audit.x86.isa import CPU_QUERIES
from pkgtools.audit.x86.references import References, call_target
from pkgtools.audit.x86.tables import IMPORTS

# A larger function is not looked into: if it can know the CPU, all that it does counts as checked.
MAX_FUNCTION = 48 << 10
# Bytes of code in which answers are followed, nearest to cpuid first.
_BUDGET = 300 << 10
_SMALL_FUNCTION, _SETTER = 256, 64
_STRUCT_REACH = 64  # code often takes the address of a struct, and reads a field from there
_IMPORTED_DATA = 1024
_LEAVING = (FlowControl.RETURN, FlowControl.INDIRECT_BRANCH, FlowControl.UNCONDITIONAL_BRANCH)
_CPUINFO = b"/proc/cpuinfo\0"


def cpuinfo_strings(image: Image) -> Iterator[int]:
    for section in image.elf.sections:
        if section.name == ".rodata":
            offset = image.elf.data.find(_CPUINFO, section.offset, section.offset + section.size)
            if offset >= 0:
                yield section.address + offset - section.offset


class Checks:
    def __init__(
        self, image: Image, references: References, queries: Iterable[int], strings: Iterable[int]
    ) -> None:
        self._image, self._references = image, references
        self._knowledge = Knowledge()
        self._flows: dict[int, Flow] = {}
        self._seen: dict[int, bool] = {}
        self._no_return: dict[int, bool] = {}
        self._queue: list[tuple[int, int, int]] = []
        self._queued: set[int] = set()
        self._possibly_aware: set[int] = set()
        self._start_from_instructions(queries)
        self._start_from_imports()
        for string in strings:
            self._knowledge.surveyors |= references.functions_near(string, string + 1)
        self._enqueue(self._knowledge.surveyors, 0)
        self.exist = bool(self._possibly_aware or image.resolvers)

    def is_aware(self, function: int) -> bool:
        """Whether it asks about the CPU, or reads what other code found out."""
        if function in self._image.resolvers:
            return True
        return function in self._possibly_aware and ((flow := self.flow(function)) is None or flow.aware)

    def can_see(self, variable: int) -> bool:
        """Whether code that knows the CPU refers to this data."""
        if variable not in self._seen:
            users = self._references.functions_near(variable - 4, variable + 1)
            self._seen[variable] = any(map(self.is_aware, users))
        return self._seen[variable]

    def flow(self, function: int) -> Flow | None:
        if function not in self._flows and self._image.size(function) <= MAX_FUNCTION:
            self._flows[function] = Flow(self._image, self._knowledge, function, self.blocks(function))
        return self._flows.get(function)

    def blocks(self, function: int) -> list[Block]:
        return read_blocks(self._image, function, self._never_returns)

    def _start_from_instructions(self, queries: Iterable[int]) -> None:
        for site in queries:
            function = self._image.function_at(site)
            if function is not None and function not in self._queued:
                instruction = self._image.instruction_over(site)
                if instruction and instruction.code in CPU_QUERIES:
                    self._enqueue([function], 0)

    def _start_from_imports(self) -> None:
        imports = self._image.imports
        # Some libraries try an instruction, and jump back from their SIGILL handler.
        catches_signals = "sigaction" in imports or "signal" in imports or "__sysv_signal" in imports
        for name, address in imports.items():
            if names.asks_about_the_cpu(name) or (catches_signals and name == "__sigsetjmp"):
                symbol = self._image.symbol(address)
                size = min(symbol.size if symbol and symbol.size else _IMPORTED_DATA, _IMPORTED_DATA)
                self._knowledge.probes.add(address)
                self._knowledge.data.update(range(address, address + size))
                self._enqueue(self._references.functions_near(address, address + size), 1)

    def _enqueue(self, functions: Iterable[int], depth: int) -> None:
        for function in functions:
            self._possibly_aware.add(function)
            self._flows.pop(function, None)
            if function not in self._queued:
                self._queued.add(function)
                heapq.heappush(self._queue, (depth * depth * self._image.size(function), function, depth))

    def follow_answers(self) -> None:
        """Must run before any question about a function; a file with no hot code is spared it."""
        knowledge, spent = self._knowledge, 0
        fields: set[tuple[int, int]] = set()
        while self._queue and (spent < _BUDGET or self._queue[0][0] == 0):
            _, function, depth = heapq.heappop(self._queue)
            self._queued.discard(function)
            flow = self.flow(function)
            spent += self._image.size(function) if flow else 0
            effects = [flow, *self._setters(flow)] if flow else []
            fields.update(*(effect.fields for effect in effects))
            for known, applies in (
                (knowledge.probes, flow is None or flow.returns_cpu),
                (knowledge.writers, flow is not None and bool(flow.fields)),
                (knowledge.gates, flow is not None and self._is_gate(function, flow)),
            ):
                if applies and function not in known:
                    known.add(function)
                    self._enqueue(self._references.functions_near(function, function + 1), depth + 1)
            for start, end in sorted(stored for effect in effects for stored in effect.stored):
                if not knowledge.data.issuperset(range(start, end)):
                    knowledge.data.update(range(start, end))
                    symbol = self._image.symbol(start)
                    first = symbol.address if symbol else start - _STRUCT_REACH
                    self._enqueue(self._references.functions_near(first - 4, end), depth + 1)
        # An offset says too little about an object's type for answers to be followed on from there.
        knowledge.fields = fields
        self._flows.clear()

    def _setters(self, flow: Flow) -> Iterator[Flow]:
        """What the shortest callees do when they are told about the CPU: `set_level(detect())`."""
        image = self._image
        for callee in {event.target for event in flow.all_events() if event.told_of_cpu}:
            if image.function_at(callee) == callee and image.size(callee) <= _SETTER:
                yield Flow(image, self._knowledge, callee, self.blocks(callee), arguments=CPU)

    def _is_gate(self, function: int, flow: Flow) -> bool:
        """A short function that gives up on one side of a CPU check: `require_avx512()`."""
        return self._image.size(function) <= _SMALL_FUNCTION and any(
            flow.controls[index] and event.is_call and self._never_returns(event.target)
            for index, events in flow.events.items()
            for event in events
            if event.is_call and self._image.name(event.target) != "__stack_chk_fail"
        )

    def _never_returns(self, target: int) -> bool:
        if target not in self._no_return:
            image = self._image
            if target >= IMPORTS:
                self._no_return[target] = names.never_returns(image.name(target))
            elif image.function_at(target) == target and image.size(target) <= _SMALL_FUNCTION:
                code = list(image.decode(target, image.size(target)))
                leaves = any(instruction.flow_control in _LEAVING for instruction in code)
                self._no_return[target] = not leaves and any(
                    call_target(image, x) for x in code if x.is_call_near or x.is_call_near_indirect
                )
            else:
                self._no_return[target] = False
        return self._no_return[target]
