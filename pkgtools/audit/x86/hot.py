"""The functions that really hold an instruction above the baseline."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

import numpy as np
from iced_x86 import Instruction

from pkgtools.audit.x86.blocks import reachable
from pkgtools.audit.x86.checks import MAX_FUNCTION, Checks
from pkgtools.audit.x86.image import RUN_UP, Image
from pkgtools.audit.x86.isa import Isa
from pkgtools.audit.x86.scan import GRANULE
from pkgtools.audit.x86.tables import Addresses

_CODE = attrgetter("code")


class HotCode:
    """`functions` says of each hot function whether it looks like a kernel that somebody meant to write."""

    def __init__(self, image: Image, isa: Isa, checks: Checks, granules: Addresses) -> None:
        self._image, self._isa, self._checks = image, isa, checks
        self._granules = granules
        self.functions: dict[int, bool] = {}
        starts = image.start_array
        first = granules.searchsorted(starts - GRANULE, "right")
        last = granules.searchsorted(np.array(image.ends, np.int64))
        for index in np.flatnonzero(first < last).tolist():
            self._judge(image.starts[index], image.ends[index], granules[first[index] : last[index]])

    def instructions(self, function: int) -> Iterator[Instruction]:
        return (instruction for instruction in self._code(function) if instruction.code in self._isa.hot)

    def _judge(self, start: int, end: int, granules: Addresses) -> None:
        hot, deliberate = self._isa.hot, self._isa.deliberate
        if start not in self._image.guessed:
            # Decoding a little around each candidate rules most of them out, and settles most kernels.
            seen = False
            for granule in granules.tolist() if end - start > 2 * len(granules) * GRANULE else ():
                begin = max(start, granule - RUN_UP)
                window = self._image.decode(begin, min(end, granule + GRANULE + 15) - begin)
                codes = [x.code for x in window if x.code in hot and x.next_ip > granule]
                if len(deliberate.intersection(codes)) > 1:
                    self.functions[start] = True
                    return
                seen = seen or bool(codes)
            if not seen and end - start > 2 * len(granules) * GRANULE:
                return
        for code in filter(hot.__contains__, map(_CODE, self._code(start))):
            self.functions[start] = code in deliberate
            if code in deliberate:
                return

    def _code(self, function: int) -> Iterable[Instruction]:
        size = self._image.size(function)
        if function not in self._image.guessed:
            return self._image.decode(function, size)
        if size > MAX_FUNCTION:
            return ()
        # Hand-written code keeps constants between its functions.
        blocks = self._checks.blocks(function)
        return (
            instruction for index in sorted(reachable(blocks)) for instruction in blocks[index].instructions
        )
