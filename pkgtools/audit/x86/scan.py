"""One pass over all code with numpy. It finds candidates, which are decoded only when they matter."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pkgtools.audit.elf import WRITABLE
from pkgtools.audit.x86.image import MAX_SPAN, Image
from pkgtools.audit.x86.isa import Isa
from pkgtools.audit.x86.tables import Addresses

GRANULE = 64
_CHUNK = 1 << 19
_LOOK_AHEAD = 8
_SHIFT = 4  # targets are filtered by the 16 bytes that they lie in


class Scan(NamedTuple):
    hot: Addresses  # granules that may hold an instruction above the baseline
    queries: Addresses  # what may be cpuid or xgetbv
    references: NDArray[np.uint64]  # sorted; target << 32 | site, both from the image's base
    called: Addresses  # what may be called, and may lie between the known functions
    jumped_to: Addresses  # the same, for jmp


def scan(image: Image, isa: Isa, strings: Iterable[int], threads: int) -> Scan:
    """References are kept if they lead to a function, to writable data or to one of `strings`."""
    scanner = _Scanner(image, isa, strings)
    chunks = [(at, min(at + _CHUNK, end)) for start, end in image.code for at in range(start, end, _CHUNK)]
    with ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(scanner.scan, chunks))
    whole = Scan(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    whole.references.sort()
    return whole


class _Scanner:
    def __init__(self, image: Image, isa: Isa, strings: Iterable[int]) -> None:
        self._image, self._isa = image, isa
        self._span = min(image.end - image.base, MAX_SPAN)
        self._in_gap = np.zeros((self._span >> _SHIFT) + 2, bool)
        for start, end in image.gaps():
            self._mark(self._in_gap, start, end)
        self._wanted = self._in_gap.copy()
        # A reference is taken to end its instruction; an immediate after it puts the target 4 bytes on.
        for segment in image.elf.loads:
            if segment.flags & WRITABLE:
                self._mark(self._wanted, segment.address - 4, segment.address + segment.memory_size)
        single = [image.start_array, image.pointers.slots, np.fromiter((*image.stubs, *strings), np.int64)]
        self._wanted.put(np.concatenate(single) - image.base >> _SHIFT, True, mode="clip")
        self._wanted[-1] = False

    def _mark(self, granules: NDArray[np.bool_], start: int, end: int) -> None:
        base = self._image.base
        granules[max(start - base, 0) >> _SHIFT : end - base + 15 >> _SHIFT] = True

    def scan(self, chunk: tuple[int, int]) -> Scan:
        start, end = chunk
        image, size = self._image, end - start
        text = image.elf.read(start, size + _LOOK_AHEAD).ljust(size + _LOOK_AHEAD, b"\0")
        data = np.frombuffer(text, np.uint8)
        body = data[:size]
        escapes = np.flatnonzero(body == 0x0F)
        second = data[1:].take(escapes)

        granules = np.zeros(size // GRANULE + 1, bool)
        granules[self._isa.candidates(data, size, escapes) // GRANULE] = True
        xgetbv = escapes[second == 0x01]
        queries = np.append(escapes[second == 0xA2], xgetbv[data[xgetbv + 2] == 0xD0])

        # The byte before a 32-bit offset: call, jmp, a ModRM byte that means RIP, or a long jcc.
        leading = np.flatnonzero((body & 0xFE == 0xE8) | (body & 0xC7 == 0x05))
        leading = np.append(leading, escapes[second & 0xF0 == 0x80] + 1)
        words = np.ndarray(size + 4, "<i4", text, strides=(1,))
        sites = leading + (start - image.base + 1)
        targets = sites + 4 + words[leading + 1]
        if image.elf.kind == "ET_EXEC":
            absolute = np.flatnonzero((words[:size] >= image.base) & (words[:size] < image.end))
            sites = np.append(sites, absolute + (start - image.base))
            targets = np.append(targets, words[absolute].astype(np.int64) - image.base)
        kept = np.flatnonzero(self._wanted.take(targets >> _SHIFT, mode="clip") & (targets >= 0))
        sites, targets = sites[kept], targets[kept]
        opcodes = data.take(sites - (start - image.base + 1), mode="clip")
        in_gap = self._in_gap[targets >> _SHIFT]
        return Scan(
            start + GRANULE * np.flatnonzero(granules),
            start + queries,
            targets.astype(np.uint64) << np.uint64(32) | sites.astype(np.uint64),
            image.base + targets[in_gap & (opcodes == 0xE8)],
            image.base + targets[in_gap & (opcodes == 0xE9)],
        )
