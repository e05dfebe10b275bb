"""Symbols and relocations. PyTorch has half a million of each, so they stay in numpy arrays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pkgtools.audit.elf import Elf, MalformedError

Addresses = NDArray[np.int64]
Records = NDArray[Any]

# An imported symbol gets an address of its own beyond every real one, so that it needs no special case.
IMPORTS = 1 << 48
IMPORT_SPACING = 1 << 16

OBJECT, FUNCTION, IFUNC = 1, 2, 10
_WEAK = 2
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<i8"), ("size", "<i8")]
)
_RELOCATION = np.dtype([("slot", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_ABSOLUTE, _COPY, _GLOBAL_DATA, _JUMP_SLOT, _RELATIVE, _IRELATIVE = 1, 5, 6, 7, 8, 37


def array_at(elf: Elf, address: int, size: int, dtype: np.dtype[Any], what: str) -> Records:
    offset = elf.offset_of(address, size) if size > 0 else 0
    if offset is None:
        raise MalformedError(f"its {what} lie outside the file")
    return np.frombuffer(elf.data, dtype, max(size, 0) // dtype.itemsize, offset)


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    weak: bool


class SymbolTable:
    def __init__(self, elf: Elf, records: Records, names_offset: int) -> None:
        self._elf, self.records, self._names_offset = elf, records, names_offset
        self.kinds = records["info"] & 15
        self.defined = records["section"] != 0
        placed = np.flatnonzero(self.defined & np.isin(self.kinds, (OBJECT, FUNCTION, IFUNC)))
        self._order = placed[np.argsort(records["value"][placed], kind="stable")]
        self._addresses = records["value"][self._order]

    def name(self, index: int) -> str:
        return self._elf.string(self._names_offset + int(self.records["name"][index]))

    def of_kind(self, *kinds: int) -> Records:
        return self.records.compress(self.defined & np.isin(self.kinds, kinds))

    def covering(self, address: int) -> Symbol | None:
        position = int(self._addresses.searchsorted(address, "right")) - 1
        if position < 0:
            return None
        index = int(self._order[position])
        _, info, _, _, start, size = self.records[index].item()
        return (
            Symbol(self.name(index), start, size, info >> 4 == _WEAK)
            if address < start + max(size, 1)
            else None
        )

    def starting_with(self, prefix: bytes) -> Iterator[Symbol]:
        data = np.frombuffer(self._elf.data, np.uint8)
        indices = np.flatnonzero(self.defined)
        for position, byte in enumerate(prefix):
            offsets = self.records["name"][indices].astype(np.int64) + (self._names_offset + position)
            indices = indices[data.take(offsets, mode="clip") == byte]
        for index in indices.tolist():
            yield Symbol(self.name(index), int(self.records["value"][index]), 0, False)


def read_symbols(elf: Elf, kind: str) -> SymbolTable:
    """The table SHT_SYMTAB or SHT_DYNSYM, which is empty if the file lacks it."""
    for section in elf.sections:
        if section.kind == kind and section.link < len(elf.sections):
            records = np.frombuffer(elf.data, _SYMBOL, section.size // _SYMBOL.itemsize, section.offset)
            return SymbolTable(elf, records, min(elf.sections[section.link].offset, len(elf.data)))
    start, names = elf.dynamic.get("DT_SYMTAB", 0), elf.dynamic.get("DT_STRTAB", 0)
    if kind == "SHT_DYNSYM" and start:
        # With no section headers, the table ends where the next one begins.
        tags = ("DT_STRTAB", "DT_VERSYM", "DT_GNU_HASH", "DT_HASH", "DT_RELA", "DT_VERNEED", "DT_VERDEF")
        end = min((elf.dynamic[tag] for tag in tags if elf.dynamic.get(tag, 0) > start), default=start)
        return SymbolTable(
            elf, array_at(elf, start, end - start, _SYMBOL, "symbols"), elf.offset_of(names) or 0
        )
    return SymbolTable(elf, np.empty(0, _SYMBOL), 0)


class Pointers:
    """Every address that the file's data holds once it is loaded."""

    def __init__(self, elf: Elf, symbols: SymbolTable) -> None:
        table = np.concatenate(
            [
                array_at(elf, elf.dynamic.get(start, 0), elf.dynamic.get(size, 0), _RELOCATION, "relocations")
                for start, size in (("DT_RELA", "DT_RELASZ"), ("DT_JMPREL", "DT_PLTRELSZ"))
            ]
            if elf.dynamic
            else [np.empty(0, _RELOCATION), *_static_relocations(elf)]
        )
        if len(table) and table["symbol"].max() >= max(len(symbols.records), 1):
            raise MalformedError("a relocation names a symbol that it does not have")
        self.resolvers: list[int] = table["addend"][table["type"] == _IRELATIVE].tolist()
        self.copied: list[int] = table["symbol"][table["type"] == _COPY].tolist()

        named = table[np.isin(table["type"], (_ABSOLUTE, _GLOBAL_DATA, _JUMP_SLOT)) & (table["symbol"] > 0)]
        index = named["symbol"].astype(np.int64)
        # Which function an IFUNC stands for is not known until it is loaded, just as with an import.
        local = symbols.defined[index] & (symbols.kinds[index] != IFUNC)
        targets = np.where(local, symbols.records["value"][index], IMPORTS + index * IMPORT_SPACING)
        relative = table[table["type"] == _RELATIVE]
        stored_slots, stored_values = _stored_pointers(elf)
        slots = np.concatenate([named["slot"], relative["slot"], stored_slots])
        values = np.concatenate([targets + named["addend"], relative["addend"], stored_values])
        self.slots, first = np.unique(slots, return_index=True)
        self.values = values[first]
        self._by_value = np.argsort(self.values, kind="stable")
        self._sorted_values = self.values[self._by_value]

        in_got = np.isin(self.slots, named["slot"][named["type"] != _ABSOLUTE])
        for section in elf.sections:
            if section.name == ".got":
                in_got |= (self.slots >= section.address) & (self.slots < section.address + section.size)
        self.got: dict[int, int] = dict(
            zip(self.slots[in_got].tolist(), self.values[in_got].tolist(), strict=True)
        )

    def between(self, start: int, end: int) -> list[int]:
        """The addresses that are stored in this range."""
        values: list[int] = self.values[
            self.slots.searchsorted(start) : self.slots.searchsorted(end)
        ].tolist()
        return values

    def holding(self, start: int, end: int) -> list[int]:
        """The slots that point into this range."""
        low, high = self._sorted_values.searchsorted(start), self._sorted_values.searchsorted(end)
        return self.slots[self._by_value[low:high]].tolist() if low < high else []


def _static_relocations(elf: Elf) -> Iterator[Records]:
    for section in elf.sections:
        if section.kind == "SHT_RELA" and section.address:
            yield np.frombuffer(elf.data, _RELOCATION, section.size // _RELOCATION.itemsize, section.offset)


def _stored_pointers(elf: Elf) -> tuple[Addresses, Addresses]:
    """Pointers whose value stands in the file: packed relocations, and all of a fixed-address program's."""
    packed = _packed_slots(elf)
    low = min(segment.address for segment in elf.loads)
    high = max(segment.address + segment.memory_size for segment in elf.loads)
    slots, values = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    if elf.kind == "ET_EXEC":
        data = [s for s in elf.sections if s.kind in ("SHT_PROGBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY")]
        areas = [(s.address, s.size) for s in data if s.address and not s.is_code and "fatbin" not in s.name]
    else:
        areas = []
    for address, size in areas or [(segment.address, segment.size) for segment in elf.loads]:
        start = address + -address % 8
        words = array_at(elf, start, address + size - start, np.dtype("<i8"), "data")
        if elf.kind == "ET_EXEC":
            found = np.flatnonzero((words >= low) & (words < high))
        else:
            found = (packed[(packed >= start) & (packed < start + words.nbytes)] - start) // 8
        slots.append(start + 8 * found)
        values.append(words[found])
    return np.concatenate(slots), np.concatenate(values)


def _packed_slots(elf: Elf) -> Addresses:
    """DT_RELR: an even word is an address, and an odd one a bitmap of the 63 words that follow."""
    start, size = elf.dynamic.get("DT_RELR", 0), elf.dynamic.get("DT_RELRSZ", 0)
    slots, position = [], 0
    for word in array_at(elf, start, size, np.dtype("<u8"), "relocations").tolist():
        if word & 1:
            slots += [position + 8 * bit for bit in range(63) if word >> bit + 1 & 1]
            position += 8 * 63
        else:
            slots.append(word % IMPORTS)
            position = slots[-1] + 8
    return np.array(slots, np.int64)
