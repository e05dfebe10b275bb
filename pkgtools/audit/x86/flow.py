"""Follows the answers of cpuid through one function, to the branches and stores that depend on them.

A value is an integer: marks in its low bits and, above them, the address that it is known to be.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from iced_x86 import ConditionCode, Instruction, Mnemonic, Register

from pkgtools.audit.x86.blocks import Block, reachable
from pkgtools.audit.x86.effects import FLAGS, Effect, effect_of
from pkgtools.audit.x86.image import Image
from pkgtools.audit.x86.references import call_target, named_address
from pkgtools.audit.x86.tables import IMPORTS

CPU = 1  # depends on the CPU's features
STATE = 2  # came from memory, the caller or a call, so it may do so in a way that was not seen
_CHOSEN = 4  # a constant set on one side of a CPU check; it is CPU where the sides meet
_MARKS, _MARK_BITS = 7, 3

# The frame has addresses of its own, so that locals are followed like any other memory.
_STACK, _FRAME = IMPORTS << 2, IMPORTS << 3
_LOCALS = IMPORTS << 1
_ADDRESS_MASK = (1 << 64) - 1
_LOCAL_STRUCT, _GLOBAL_STRUCT, _MAX_OBJECT = 32, 64, 1024
_MAX_CHECKS = 300
# Past these sizes, only CPU marks are followed through the frame and round loops.
_MAX_PLACES, _MAX_BLOCKS = 64, 100

_ARGUMENTS = (Register.RDI, Register.RSI, Register.RDX, Register.RCX, Register.R8, Register.R9)
_SIGNED = (ConditionCode.LE, ConditionCode.G, ConditionCode.S, ConditionCode.NS)
_CLOBBERED = (*_ARGUMENTS, Register.R10, Register.R11, Register.ZMM0, Register.ZMM1, FLAGS)

State = dict[int, int]  # by register, or by the address of four bytes of the frame


@dataclass
class Knowledge:
    """Where a file keeps what it has learnt about the CPU."""

    data: set[int] = field(default_factory=set)  # every byte's address
    fields: set[tuple[int, int]] = field(default_factory=set)  # offset and size, in any object
    probes: set[int] = field(default_factory=set)  # functions that return it
    writers: set[int] = field(default_factory=set)  # functions that store it through a pointer
    gates: set[int] = field(default_factory=set)  # functions that return only on some CPUs
    surveyors: set[int] = field(default_factory=set)  # functions that read /proc/cpuinfo


class Event(NamedTuple):
    target: int
    is_call: bool  # else its address is taken
    told_of_cpu: bool = False  # an argument depends on the CPU


class Flow:
    def __init__(
        self, image: Image, knowledge: Knowledge, function: int, blocks: list[Block], arguments: int = STATE
    ) -> None:
        self._image, self._knowledge = image, knowledge
        self._surveys = function in knowledge.surveyors
        self._fixed_addresses = image.elf.kind == "ET_EXEC"
        self.blocks = blocks
        self.events: dict[int, list[Event]] = {}  # for each block that can run
        self.branches: dict[int, int] = {}  # the marks of what a block's last jump depends on
        self.gated: set[int] = set()
        self.controls: dict[int, int] = defaultdict(
            int
        )  # one bit for each CPU check that decides if a block runs
        self.aware = False
        self.returns_cpu = False
        self.fields: set[tuple[int, int]] = set()  # where it stores CPU marks through a pointer
        self.stored: set[tuple[int, int]] = set()  # ranges of global data
        self.shared: set[int] = set()  # global data in which it may leave a pointer
        self._follow(arguments)

    def all_events(self) -> Iterator[Event]:
        return chain.from_iterable(self.events.values())

    def _follow(self, arguments: int) -> None:
        states: dict[int, State] = {
            0: {Register.RSP: _STACK << _MARK_BITS, **dict.fromkeys(_ARGUMENTS, arguments)}
        }
        pending = [0] if self.blocks else []
        checks: set[int] = set()
        worth_a_rerun = _MARKS if len(self.blocks) <= _MAX_BLOCKS else CPU
        while pending:
            index = heapq.heappop(pending)
            if pending and pending[0] == index:
                continue
            state = self._run(index, dict(states[index]))
            if self.branches.get(index, 0) & CPU and index not in checks and len(checks) < _MAX_CHECKS:
                for decided in self._decided_by(index):
                    self.controls[decided] |= 1 << len(checks)
                    if decided in states:
                        heapq.heappush(pending, decided)
                checks.add(index)
            for successor in self.blocks[index].successors:
                arriving = _settled(state) if self.controls[index] & ~self.controls[successor] else state
                if successor not in states:
                    states[successor] = dict(arriving)
                elif not _merge(states[successor], arriving) & worth_a_rerun:
                    continue
                heapq.heappush(pending, successor)

    def _decided_by(self, index: int) -> set[int]:
        sides = [reachable(self.blocks, side, stop=index) for side in self.blocks[index].successors[:16]]
        return set.union(*sides) - set.intersection(*sides) - {index}

    def _run(self, index: int, state: State) -> State:
        block = self.blocks[index]
        events = self.events[index] = []
        chosen = _CHOSEN if self.controls[index] else 0
        marks = 0
        for instruction in block.instructions[:-1] if block.tail_call else block.instructions:
            effect = effect_of(instruction)
            if effect.is_call:
                self._call(instruction, state, index)
            elif effect.asks_cpu:
                self.aware = True
                state.update(dict.fromkeys(effect.writes, CPU))
            else:
                marks = self._step(instruction, effect, state, events, chosen)
        if block.tail_call:
            self._call(block.instructions[-1], state, index)
        if len(block.successors) > 1:
            self.branches[index] = 0 if marks == STATE and _tests_a_count(block) else marks
        if block.returns and state.get(Register.RAX, 0) & (CPU | _CHOSEN):
            self.returns_cpu = True
        return state

    def _call(self, instruction: Instruction, state: State, index: int) -> None:
        knowledge = self._knowledge
        target = call_target(self._image, instruction)
        arguments = [state.get(register, 0) for register in _ARGUMENTS]
        self.shared.update(value >> _MARK_BITS for value in arguments if value > _MARKS)
        told = any(value & CPU for value in arguments)
        if target is not None:
            self.events[index].append(Event(target, True, told))
        if target in knowledge.gates and index not in self.gated:
            self.aware = True
            self.gated.add(index)
        if target in knowledge.writers:
            self.aware = True
            for address in (value >> _MARK_BITS for value in arguments):
                if address >= _LOCALS:
                    self._store(state, address, _LOCAL_STRUCT, CPU)
                elif address:
                    self._store(state, address, self._extent(address), CPU)
        for register in _CLOBBERED:
            state.pop(register, None)
        asked = target in knowledge.probes or self._surveys
        self.aware |= asked
        state[Register.RAX] = CPU if asked or (told and not instruction.is_jmp_short_or_near) else STATE

    def _step(
        self, instruction: Instruction, effect: Effect, state: State, events: list[Event], chosen: int
    ) -> int:
        value = 0
        for register in effect.reads:
            value |= state.get(register, 0)
        if not effect.moves:
            value &= CPU | STATE
        if effect.sets_constant:
            value |= chosen
        named = None
        if effect.base == Register.RIP or self._fixed_addresses:
            named = named_address(self._image, instruction)
            if named is not None:
                events.append(Event(named, False))
                if effect.sets_constant and effect.base != Register.RIP:
                    value |= named << _MARK_BITS
        if effect.loads or effect.stores or effect.is_lea:
            value = self._access(instruction, effect, state, named, value, chosen)
        for register in effect.writes:
            state[register] = value
        if FLAGS in effect.writes:
            tests_state = effect.tests_byte or (effect.tests_switch and value & STATE)
            state[FLAGS] = value & CPU | (STATE if tests_state else 0)
        elif effect.sets_frame:
            state[Register.RBP] = _FRAME << _MARK_BITS
        return value & _MARKS

    def _access(
        self,
        instruction: Instruction,
        effect: Effect,
        state: State,
        named: int | None,
        value: int,
        chosen: int,
    ) -> int:
        """Does what the memory operand asks, and gives the instruction's result."""
        base = state.get(effect.base, 0)
        via = (base | state.get(effect.scaled, 0)) & CPU
        offset = instruction.memory_displacement
        if base > _MARKS:
            address = (base >> _MARK_BITS) + offset & _ADDRESS_MASK
        elif effect.base == Register.RIP:
            address = named or 0
        else:
            address = offset if named is not None and self._image.base <= offset < self._image.end else 0

        if effect.is_lea or (named is not None and offset in self._image.pointers.got):
            if named is None and address < _LOCALS:
                return via
            return (
                address << _MARK_BITS | via | self._load(state, address, 1) & CPU | (chosen if named else 0)
            )
        if effect.loads:
            loaded = self._load(state, address, effect.size) | via
            if not address and effect.size <= 4 and (offset, effect.size) in self._knowledge.fields:
                loaded |= CPU
            value |= loaded if effect.moves else loaded & (CPU | STATE)
        if effect.stores:
            size = self._extent(address) if effect.scaled and 0 < address < _LOCALS else effect.size
            self._store(state, address, size, value)
            if not address and value & (CPU | _CHOSEN) and (value & CPU or value <= _MARKS):
                self.fields.add((offset, effect.size))
            elif address and effect.size >= 8:
                self.shared.add(address)
        return value

    def _load(self, state: State, address: int, size: int) -> int:
        if address >= _LOCALS:
            value = state.get(address & ~3, STATE)
            for word in range(address + 4, address + size, 4):
                value |= state.get(word & ~3, 0) & _MARKS
            return value
        if address and not self._knowledge.data.isdisjoint(range(address, address + size)):
            self.aware = True
            return CPU
        return STATE

    def _store(self, state: State, address: int, size: int, value: int) -> None:
        if address >= _LOCALS:
            if len(state) > _MAX_PLACES and not value & CPU and address & ~3 not in state:
                return
            state[address & ~3] = value if size >= 4 else (value | state.get(address & ~3, 0)) & _MARKS
            for word in range(address + 4, address + min(size, _LOCAL_STRUCT), 4):
                state[word & ~3] = value & _MARKS
        elif address and value & (CPU | _CHOSEN):
            self.stored.add((address, address + min(size, _MAX_OBJECT)))

    def _extent(self, address: int) -> int:
        symbol = self._image.symbol(address)
        return symbol.address + symbol.size - address if symbol and symbol.size else _GLOBAL_STRUCT


def _tests_a_count(block: Block) -> bool:
    """`if (n > 0)`, as before a loop."""
    tests = (x for x in reversed(block.instructions) if x.rflags_modified)
    return block.instructions[-1].condition_code in _SIGNED and any(
        x.mnemonic == Mnemonic.TEST for x in islice(tests, 1)
    )


def _settled(state: State) -> State:
    return {place: value & ~_CHOSEN | CPU if value & _CHOSEN else value for place, value in state.items()}


def _merge(state: State, arriving: State) -> int:
    """Adds marks, and keeps the first address that was seen. Gives the marks that are new somewhere."""
    added = 0
    for place, value in arriving.items():
        old = state.get(place, 0)
        if value != old:
            added |= value & ~old
            state[place] = old | value if old <= _MARKS else old | value & _MARKS
    return added & _MARKS
