"""All that is known about one file's code."""

import numpy as np

from pkgtools.audit.x86 import names
from pkgtools.audit.x86.checks import Checks, cpuinfo_strings
from pkgtools.audit.x86.hot import HotCode
from pkgtools.audit.x86.image import Image
from pkgtools.audit.x86.isa import Isa
from pkgtools.audit.x86.references import References
from pkgtools.audit.x86.scan import scan


class Program:
    def __init__(self, image: Image, isa: Isa, threads: int) -> None:
        self.image, self.isa = image, isa
        self._marked: dict[int, bool] = {}
        strings = list(cpuinfo_strings(image))
        found = scan(image, isa, strings, threads)
        self.references = References(image, found.references)
        # Code with neither unwind tables nor symbols is known only by what leads to it.
        roots = np.fromiter(image.load_roots, np.int64)
        led_to = image.undescribed(np.concatenate([roots, image.pointers.values])).tolist()
        led_to += [at for at in image.undescribed(found.called).tolist() if self._is_called(at)]
        jumped_to = image.undescribed(found.jumped_to).tolist()
        image.add_functions(np.array(led_to, np.int64))
        image.add_functions(np.array([at for at in jumped_to if self._is_tail_called(at)], np.int64))
        self.checks = Checks(image, self.references, found.queries.tolist(), strings)
        self.hot = HotCode(image, isa, self.checks, found.hot)
        if self.hot.functions:
            self.checks.follow_answers()

    def _is_called(self, address: int) -> bool:
        callers = map(self.image.instruction_over, self.references.sites(address, address + 1))
        return any(caller and caller.near_branch_target == address for caller in callers)

    def _is_tail_called(self, address: int) -> bool:
        here = self.image.function_at(address)
        sites = self.references.sites(address, address + 1)
        return any(self.image.function_at(site) != here for site in sites) and self._is_called(address)

    def names_an_isa(self, address: int) -> bool:
        if address not in self._marked:
            self._marked[address] = names.names_an_isa(self.image.name(address))
        return self._marked[address]

    def is_shared_copy(self, function: int) -> bool:
        """An inline function or a template: each object file has a copy, and the linker keeps the first."""
        symbol = self.image.symbol(function)
        if symbol is None or self.names_an_isa(function):
            return False
        return symbol.weak or names.is_template(symbol.name)
