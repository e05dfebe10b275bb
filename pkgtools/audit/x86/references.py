"""Who calls a function, and who takes an address."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from iced_x86 import Code, Instruction, OpKind, Register
from numpy.typing import NDArray

from pkgtools.audit.x86.image import MAX_SPAN, Image

MAX_TABLE = 8192
_SHORT_JUMP = re.compile(rb"[\xeb\x70-\x7f]")
_IMMEDIATES = (OpKind.IMMEDIATE32, OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64)
_THROUGH_MEMORY = (Code.CALL_RM64, Code.JMP_RM64)


class Use(NamedTuple):
    user: int  # a function, or a table of pointers
    is_call: bool


def call_target(image: Image, instruction: Instruction) -> int | None:
    """Where a call or jump leads, past the PLT and the GOT."""
    if target := instruction.near_branch_target:
        return image.stubs.get(target, target)
    if instruction.code in _THROUGH_MEMORY and instruction.is_ip_rel_memory_operand:
        return image.pointers.got.get(instruction.memory_displacement)
    return None


def named_address(image: Image, instruction: Instruction) -> int | None:
    """The address that an operand spells out; for an entry of the GOT, the one that it holds."""
    if instruction.is_ip_rel_memory_operand:
        address = instruction.memory_displacement
        return image.pointers.got.get(address, address)
    if image.elf.kind == "ET_EXEC":
        address = (
            instruction.immediate(1)
            if instruction.op1_kind in _IMMEDIATES
            else instruction.memory_displacement
        )
        if image.base <= address < image.end and instruction.memory_base != Register.RSP:
            return image.stubs.get(address, address)
    return None


class References:
    def __init__(self, image: Image, candidates: NDArray[np.uint64]) -> None:
        self._image, self._candidates = image, candidates
        self._uses: dict[int, list[Use]] = {}
        self._stubs: dict[int, list[int]] = defaultdict(list)
        for stub, target in image.stubs.items():
            self._stubs[target].append(stub)

    def sites(self, start: int, end: int) -> list[int]:
        """Places in the code that may refer to this range, also by way of the PLT or the GOT."""
        pointers = self._image.pointers
        found = self._direct_sites(start, end)
        for slot in pointers.holding(start, end):
            if slot in pointers.got:
                found += self._direct_sites(slot, slot + 1)
        for stub in self._stubs.get(start, ()):
            found += self._direct_sites(stub, stub + 1)
        return found

    def functions_near(self, start: int, end: int) -> set[int]:
        """Functions that may refer to this range. Nothing is decoded."""
        found = set(map(self._image.function_at, self.sites(start, end) + self._short_jumps(start)))
        return {function for function in found if function is not None}

    def uses(self, target: int) -> list[Use]:
        """The other functions that really refer to this address, and the tables that hold it."""
        if target not in self._uses:
            self._uses[target] = list(dict.fromkeys([*self._code_uses(target), *self._table_uses(target)]))
        return self._uses[target]

    def _code_uses(self, target: int) -> Iterator[Use]:
        image = self._image
        # Code finds a vtable's functions 16 bytes after the address in the GOT.
        addresses = (target, target - 16) if image.is_vtable(target) else (target,)
        callers = set()
        for site in [site for a in addresses for site in self.sites(a, a + 1)] + self._short_jumps(target):
            user = image.function_at(site)
            if user is None or user == target or user in callers:
                continue
            if instruction := image.instruction_over(site):
                if call_target(image, instruction) == target:
                    callers.add(user)
                    yield Use(user, True)
                elif named_address(image, instruction) in addresses:
                    yield Use(user, False)

    def _table_uses(self, target: int) -> Iterator[Use]:
        pointers = self._image.pointers
        for slot in pointers.holding(target, target + 1):
            if slot not in pointers.got and (table := self._table_of(slot)) != target:
                yield Use(table, False)

    def _table_of(self, slot: int) -> int:
        """Where the data that holds a pointer begins: at its symbol, or the nearest address that is used."""
        image = self._image
        if symbol := image.symbol(slot):
            return symbol.address + (16 if symbol.name.startswith("_ZTV") else 0)
        for address in range(slot, slot - MAX_TABLE, -8):
            if self._direct_sites(address, address + 1) or image.pointers.holding(address, address + 1):
                return address + 16 if address + 16 <= slot and image.is_vtable(address + 16) else address
        return slot

    def _direct_sites(self, start: int, end: int) -> list[int]:
        base, candidates = self._image.base, self._candidates
        if not 0 <= start - base <= end - base < MAX_SPAN:
            return []
        low, high = candidates.searchsorted(
            np.array((start - base << 32, end - base << 32), np.uint64)
        ).tolist()
        return [base + (key & 0xFFFFFFFF) for key in candidates[low:high].tolist()]

    def _short_jumps(self, target: int) -> list[int]:
        """Tail calls from a neighbour have an offset of one byte, which the scan does not index."""
        for low, high in self._image.code:
            if low <= target < high:
                start = max(target - 129, low)
                text = self._image.elf.read(start, target + 128 - start)
                return [
                    start + match.start()
                    for match in _SHORT_JUMP.finditer(text, 0, len(text) - 1)
                    if text[match.end()] == (target - start - match.end() - 1) & 0xFF
                ]
        return []
