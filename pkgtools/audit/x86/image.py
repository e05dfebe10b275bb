"""A linked x86-64 file as the loader sees it: its code, functions and entry points."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from iced_x86 import Decoder, Instruction

from pkgtools.audit.elf import EXECUTABLE, Elf, MalformedError
from pkgtools.audit.x86 import names, tables
from pkgtools.audit.x86.tables import IMPORT_SPACING, IMPORTS, Addresses, Symbol

PROGRAM_START = "program start"
MAX_SPAN = 1 << 32
# Decoding that starts inside an instruction falls into step with the real ones well within this distance.
RUN_UP = 80

_PLT_ENTRY = re.compile(rb"(?=(?:\xf3\x0f\x1e\xfa)?(?:\x41\xbb....)?\xf2?\xff\x25(....))", re.DOTALL)
_USUAL_FRAME_INDEX = b"\x01\x1b\x03\x3b"  # version 1, with 32-bit offsets


def is_user_space(elf: Elf) -> bool:
    return bool(elf.loads) and all(s.address + max(s.size, s.memory_size) < IMPORTS for s in elf.loads)


class Image:
    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.base = min(segment.address for segment in elf.loads)
        self.end = max(segment.address + max(segment.size, segment.memory_size) for segment in elf.loads)
        self.exports = tables.read_symbols(elf, "SHT_DYNSYM")
        self.symbols = tables.read_symbols(elf, "SHT_SYMTAB")
        self.pointers = tables.Pointers(elf, self.exports)
        self.code = self._code_ranges()
        self.stubs = self._read_stubs()
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.guessed: set[int] = set()  # functions whose end is only the start of the next
        self._set_functions(*self._declared_functions())

    def is_code(self, address: int) -> bool:
        return any(start <= address < end for start, end in self.code)

    def function_at(self, address: int) -> int | None:
        """The start of the function that holds this address."""
        index = bisect_right(self.starts, address) - 1
        return self.starts[index] if index >= 0 and address < self.ends[index] else None

    def size(self, function: int) -> int:
        return self.ends[bisect_right(self.starts, function) - 1] - function

    def decode(self, start: int, size: int) -> Decoder:
        return Decoder(64, self.elf.read(start, size), ip=start)

    def instruction_over(self, address: int) -> Instruction | None:
        start = max(self.function_at(address) or 0, address - RUN_UP)
        for instruction in self.decode(start, address - start + 15):
            if instruction.next_ip > address:
                return instruction
        return None

    def symbol(self, address: int) -> Symbol | None:
        if address >= IMPORTS:
            index = (address - IMPORTS) // IMPORT_SPACING
            known = index < len(self.exports.records)
            return Symbol(self.exports.name(index), address, 0, False) if known else None
        return self.exports.covering(address) or self.symbols.covering(address)

    def name(self, address: int) -> str:
        """The symbol as it is stored, or nothing. A stripped vtable still names its class."""
        if symbol := self.symbol(address):
            return symbol.name
        for type_info in self.pointers.between(address - 8, address):
            for text in self.pointers.between(type_info + 8, type_info + 16):
                offset = self.elf.offset_of(text)
                if offset is not None and self.is_vtable(address):
                    return "_ZTV" + self.elf.string(offset).lstrip("*")
        return ""

    def label(self, address: int) -> str:
        kind = "function" if self.is_code(address) else "table"
        return names.demangle(self.name(address)) or f"{kind} at {address:#x}"

    def is_vtable(self, address: int) -> bool:
        """Whether objects could point here: after a zero offset and the class's type, if that was kept."""
        if self.is_code(address):
            return False
        if symbol := self.symbol(address):
            return symbol.name.startswith("_ZTV")
        before = self.pointers.between(address - 16, address - 8)
        type_info = self.pointers.between(address - 8, address)
        is_zero = not before and self.elf.read(address - 16, 8) == bytes(8)
        return is_zero and not any(map(self.is_code, type_info))

    @cached_property
    def imports(self) -> dict[str, int]:
        """The address of each symbol that another file defines."""
        found = {
            self.exports.name(i): IMPORTS + i * IMPORT_SPACING
            for i in np.flatnonzero(~self.exports.defined).tolist()
        }
        return found | {
            self.exports.name(i): int(self.exports.records["value"][i]) for i in self.pointers.copied
        }

    @cached_property
    def resolvers(self) -> frozenset[int]:
        return frozenset(self.pointers.resolvers + self.exports.of_kind(tables.IFUNC)["value"].tolist())

    @cached_property
    def exported(self) -> frozenset[int]:
        return frozenset(self.exports.of_kind(tables.FUNCTION)["value"].tolist())

    @cached_property
    def load_roots(self) -> dict[int, str]:
        """The functions that run without being asked for, and why each does."""
        tags = self.elf.dynamic
        roots = dict.fromkeys(self.resolvers, "IFUNC resolver")
        for name in ("fini_array", "preinit_array", "init_array"):
            tag = f"DT_{name.upper()}"
            areas = [(s.address, s.size) for s in self.elf.sections if s.name == f".{name}"]
            for start, size in [(tags[tag], tags.get(f"{tag}SZ", 0))] if tag in tags else areas:
                roots |= dict.fromkeys(self.pointers.between(start, start + size), f".{name}")
        roots |= {tags[tag]: tag for tag in ("DT_INIT", "DT_FINI") if tag in tags}
        roots |= {symbol.address: "import" for symbol in self.exports.starting_with(b"PyInit_")}
        if (
            self.elf.kind == "ET_EXEC"
            or any(segment.kind == "PT_INTERP" for segment in self.elf.segments)
            or "DT_DEBUG" in tags
        ):
            roots |= dict.fromkeys([self.elf.entry, *self._main()], PROGRAM_START)
        return {address: why for address, why in roots.items() if self.is_code(address)}

    def _main(self) -> list[int]:
        """The start-up code hands main's address to the C library in its first call."""
        found = []
        for instruction in self.decode(self.elf.entry, 64):
            if instruction.is_call_near or instruction.is_call_near_indirect:
                break
            address = (
                instruction.memory_displacement
                if instruction.is_ip_rel_memory_operand
                else instruction.immediate32
            )
            found.append(self.pointers.got.get(address, address))
        return [address for address in found if address]

    def undescribed(self, addresses: Addresses) -> Addresses:
        """Those of the addresses that lie in code, but in no function."""
        in_code = np.zeros(len(addresses), bool)
        for start, end in self.code:
            in_code |= (addresses >= start) & (addresses < end)
        addresses = addresses[in_code]
        ends = np.concatenate([[0], self._end_array])
        return np.unique(addresses[addresses >= ends[self.start_array.searchsorted(addresses, "right")]])

    def gaps(self) -> Iterable[tuple[int, int]]:
        """Stretches of code between functions that are too long to be padding."""
        for low, high in self.code:
            inside = (self.start_array >= low) & (self.start_array < high)
            starts, ends = np.append(low, self._end_array[inside]), np.append(self.start_array[inside], high)
            wide = (ends - starts >= 16) | (starts == low)
            yield from zip(starts[wide].tolist(), ends[wide].tolist(), strict=True)

    def add_functions(self, starts: Addresses) -> None:
        self._set_functions(np.append(self.start_array, starts), np.append(self._end_array, starts))

    def _code_ranges(self) -> list[tuple[int, int]]:
        areas = [(s.address, s.size) for s in self.elf.sections if s.is_code and not _is_plt(s.name)]
        if not self.elf.sections:
            areas = [(s.address, s.size) for s in self.elf.loads if s.flags & EXECUTABLE]
        ranges: list[tuple[int, int]] = []
        for start, size in sorted(areas):
            if size and self.elf.offset_of(start, size) is not None:
                if ranges and start < ranges[-1][1] + 64:
                    earlier, end = ranges[-1]
                    if self.elf.offset_of(earlier, start + size - earlier) is not None:
                        ranges[-1] = (earlier, max(end, start + size))
                        continue
                ranges.append((start, start + size))
        if sum(end - start for start, end in ranges) > len(self.elf.data):
            raise MalformedError("its code sections overlap")
        return ranges

    def _read_stubs(self) -> dict[int, int]:
        """Where each PLT entry leads."""
        areas = [(s.address, s.size) for s in self.elf.sections if s.is_code and _is_plt(s.name)]
        stubs = {}
        for start, size in areas[:8] if self.elf.sections else [(low, high - low) for low, high in self.code]:
            for match in _PLT_ENTRY.finditer(self.elf.read(start, size)):
                slot = start + match.end(1) + int.from_bytes(match[1], "little", signed=True)
                if slot in self.pointers.got:
                    stubs[start + match.start()] = self.pointers.got[slot]
        return stubs

    def _declared_functions(self) -> tuple[Addresses, Addresses]:
        symbols = np.concatenate(
            [t.of_kind(tables.FUNCTION, tables.IFUNC) for t in (self.exports, self.symbols)]
        )
        starts, sizes = self._frames()
        starts = np.append(starts, symbols["value"])
        return starts, starts + np.append(sizes, symbols["size"]).clip(0, MAX_SPAN)

    def _frames(self) -> tuple[Addresses, Addresses]:
        """Starts and sizes from the unwinder's index, which stripping leaves alone."""
        for segment in self.elf.segments:
            header = self.elf.read(segment.address, 12) if segment.kind == "PT_GNU_EH_FRAME" else b""
            if header.startswith(_USUAL_FRAME_INDEX):
                size = 8 * int.from_bytes(header[8:], "little")
                pairs = tables.array_at(
                    self.elf, segment.address + 12, size, np.dtype("<i4"), "unwind tables"
                )
                starts, frames = (pairs[column::2].astype(np.int64) + segment.address for column in (0, 1))
                sizes = np.zeros(len(starts), np.int64)
                words = np.ndarray(len(self.elf.data) - 3, "<i4", self.elf.data, strides=(1,))
                for load in self.elf.loads:
                    inside = np.flatnonzero(
                        (frames >= load.address) & (frames + 16 <= load.address + load.size)
                    )
                    offsets = frames[inside] + (load.offset - load.address)
                    # The size follows the start, if both have the usual encoding.
                    usual = frames[inside] + 8 + words[offsets + 8] == starts[inside]
                    sizes[inside[usual]] = words[offsets[usual] + 12]
                return starts, sizes
        return np.empty(0, np.int64), np.empty(0, np.int64)

    def _set_functions(self, starts: Addresses, ends: Addresses) -> None:
        limits = np.zeros(len(starts), np.int64)
        for low, high in self.code:
            limits[(starts >= low) & (starts < high)] = high
        order = np.lexsort((-ends, starts))
        order = order[limits[order] > 0]
        order = order[np.diff(starts[order], prepend=-1) != 0]
        starts, ends = starts[order], ends[order]
        limits = np.minimum(limits[order], np.append(starts[1:], IMPORTS))
        self.guessed.update(starts[ends == starts].tolist())
        self.start_array, self._end_array = starts, np.where(ends == starts, limits, np.minimum(ends, limits))
        self.starts, self.ends = starts.tolist(), self._end_array.tolist()


def _is_plt(section: str) -> bool:
    return section.startswith((".plt", ".iplt"))
