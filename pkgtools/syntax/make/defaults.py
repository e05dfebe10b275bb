"""The variables that GNU make defines before it reads anything."""

from functools import cache

from pkgtools.core.values import Value
from pkgtools.syntax.make.files import BUILD_DIRECTORY
from pkgtools.syntax.make.variables import DEFAULT, ENVIRONMENT, FILE, RECURSIVE, SIMPLE, Definition

_PROGRAMS = {
    "AR": "ar",
    "AS": "as",
    "CC": "cc",
    "CO": "co",
    "CPP": "$(CC) -E",
    "CTANGLE": "ctangle",
    "CWEAVE": "cweave",
    "CXX": "g++",
    "F77": "$(FC)",
    "F77FLAGS": "$(FFLAGS)",
    "FC": "f77",
    "GET": "get",
    "LD": "ld",
    "LEX": "lex",
    "LINT": "lint",
    "M2C": "m2c",
    "MAKE": "make",
    "MAKEINFO": "makeinfo",
    "OBJC": "cc",
    "OUTPUT_OPTION": "-o $@",
    "PC": "pc",
    "RM": "rm -f",
    "TANGLE": "tangle",
    "TEX": "tex",
    "TEXI2DVI": "texi2dvi",
    "WEAVE": "weave",
    "YACC": "yacc",
    ".SHELLFLAGS": "-c",
}
_DIFFER_BY_BUILD = """
    ARFLAGS COMPILE.c COMPILE.cc COMPILE.cpp LINK.c LINK.cc LINK.cpp LINK.o MAKE_COMMAND MAKE_HOST
    MAKE_VERSION MAKELEVEL MFLAGS SUFFIXES
    .DEFAULT_GOAL .FEATURES .INCLUDE_DIRS .LIBPATTERNS .SHELLSTATUS .VARIABLES
"""


@cache
def initial_variables() -> dict[str, Definition]:
    table = {name: Definition(Value.of(text), RECURSIVE, DEFAULT) for name, text in _PROGRAMS.items()}
    for name in _DIFFER_BY_BUILD.split():
        table[name] = Definition(Value.unknown(f"make sets {name}"), RECURSIVE | SIMPLE, DEFAULT | FILE)
    return table | {
        "CURDIR": Definition(Value((BUILD_DIRECTORY,))),
        "MAKEFLAGS": Definition(Value.unknown("make sets MAKEFLAGS"), RECURSIVE, FILE | ENVIRONMENT),
        "SHELL": Definition(Value.of("/bin/sh"), RECURSIVE, DEFAULT | FILE),
    }
