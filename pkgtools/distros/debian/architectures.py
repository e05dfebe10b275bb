"""Debian's architectures: their wildcards, and what dpkg-architecture says of each."""

from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError, suggestion


class Architecture(NamedTuple):
    name: str
    cpu: str
    gnu_cpu: str
    bits: int
    endian: str = "little"
    abi: str = "base"
    gnu_system: str = "linux-gnu"
    os: str = "linux"
    libc: str = "gnu"

    def matches(self, wildcard: str) -> bool:
        """Whether a name such as amd64, linux-any or any-arm covers this architecture."""
        parts = wildcard.split("-")
        if "any" not in parts:
            return self.name in (wildcard, wildcard.removeprefix("linux-"))
        wanted = ["any"] * (4 - len(parts)) + parts
        mine = (self.abi, self.libc, self.os, self.cpu)
        return len(wanted) == 4 and all(w in ("any", m) for w, m in zip(wanted, mine, strict=True))

    def variables(self) -> dict[str, str]:
        """The variables of dpkg-architecture, for a native build."""
        facts = {
            "ARCH": self.name,
            "ARCH_ABI": self.abi,
            "ARCH_BITS": str(self.bits),
            "ARCH_CPU": self.cpu,
            "ARCH_ENDIAN": self.endian,
            "ARCH_LIBC": self.libc,
            "ARCH_OS": self.os,
            "GNU_CPU": self.gnu_cpu,
            "GNU_SYSTEM": self.gnu_system,
            "GNU_TYPE": f"{self.gnu_cpu}-{self.gnu_system}",
            "MULTIARCH": f"{self.gnu_cpu.replace('i686', 'i386')}-{self.gnu_system}",
        }
        return {f"DEB_{role}_{key}": facts[key] for role in ("BUILD", "HOST", "TARGET") for key in facts}


ARCHITECTURES = {
    architecture.name: architecture
    for architecture in (
        Architecture("alpha", "alpha", "alpha", 64),
        Architecture("amd64", "amd64", "x86_64", 64),
        Architecture("arm64", "arm64", "aarch64", 64),
        Architecture("armel", "arm", "arm", 32, abi="eabi", gnu_system="linux-gnueabi"),
        Architecture("armhf", "arm", "arm", 32, abi="eabihf", gnu_system="linux-gnueabihf"),
        Architecture("hppa", "hppa", "hppa", 32, "big"),
        Architecture("hurd-amd64", "amd64", "x86_64", 64, gnu_system="gnu", os="hurd"),
        Architecture("hurd-i386", "i386", "i686", 32, gnu_system="gnu", os="hurd"),
        Architecture("i386", "i386", "i686", 32),
        Architecture("ia64", "ia64", "ia64", 64),
        Architecture("loong64", "loong64", "loongarch64", 64),
        Architecture("m68k", "m68k", "m68k", 32, "big"),
        Architecture("mips64el", "mips64el", "mips64el", 64, abi="abi64", gnu_system="linux-gnuabi64"),
        Architecture("mipsel", "mipsel", "mipsel", 32),
        Architecture("powerpc", "powerpc", "powerpc", 32, "big"),
        Architecture("ppc64", "ppc64", "powerpc64", 64, "big"),
        Architecture("ppc64el", "ppc64el", "powerpc64le", 64),
        Architecture("riscv64", "riscv64", "riscv64", 64),
        Architecture("s390x", "s390x", "s390x", 64, "big"),
        Architecture("sh4", "sh4", "sh4", 32),
        Architecture("sparc64", "sparc64", "sparc64", 64, "big"),
        Architecture("x32", "amd64", "x86_64", 32, abi="x32", gnu_system="linux-gnux32"),
    )
}

_OTHER_SPELLINGS = {
    "x86_64": "amd64",
    "x86-64": "amd64",
    "aarch64": "arm64",
    "armv7h": "armhf",
    "i686": "i386",
    "loongarch64": "loong64",
    "powerpc64le": "ppc64el",
    "ppc64le": "ppc64el",
}


def architecture(name: str) -> Architecture:
    """The architecture with this name, in Debian's spelling or the kernel's."""
    spelling = name.strip().lower()
    found = ARCHITECTURES.get(_OTHER_SPELLINGS.get(spelling, spelling))
    if found is None:
        raise PkgtoolsError(f"'{name}' is not a Debian architecture", hint=suggestion(name, ARCHITECTURES))
    return found
