"""Random makefiles that use every part of the language."""

NAMES = ["A", "B", "C", "D", "E", "A_x", "B_x"]
WORDS = [
    "a",
    "b",
    "x",
    "a.c",
    "b.o",
    "src/a.c",
    "/usr/lib/",
    "-I/x.y/z",
    "%",
    "%.c",
    "a%",
    "1",
    "2",
    "A",
    ".",
]
ODD = ["\\%", "\\#", "$$", " \\\n   ", "(a,b)", "\t", "  ", "=", "\\\\"]
UNARY = ["strip", "sort", "words", "firstword", "lastword", "dir", "notdir", "suffix", "basename"]
BINARY = ["findstring", "filter", "filter-out", "addprefix", "addsuffix", "join", "or", "and", "if"]


class Generator:
    def __init__(self, random, unknowns):
        self.random = random
        self.unknowns = unknowns

    def text(self, names, depth=2):
        pieces = [self.piece(names, depth) for _ in range(self.random.choice([0, 1, 1, 1, 2, 2, 3]))]
        return self.random.choice([" ", " ", ""]).join(pieces)

    def piece(self, names, depth):
        pick = self.random.choice
        kind = self.random.randrange(16 if depth else 7)

        def inner():
            return self.text(names, depth - 1)

        if kind < 3 or not names:
            return pick(WORDS)
        if kind == 3:
            return pick(ODD)
        if kind == 4 and self.unknowns:
            return f"$(shell echo {pick(['', 'a', 'a b', 'x.c', 'src/'])})"
        if kind < 7:
            return pick(["$({})", "${{{}}}"]).format(pick(names))
        if kind == 7:
            return f"$({pick(UNARY)} {inner()})"
        if kind < 10:
            return f"$({pick(BINARY)} {inner()},{inner()})"
        if kind < 12:
            return f"$({pick(['subst', 'patsubst', 'if'])} {inner()},{inner()},{inner()})"
        if kind == 12:
            return f"$({pick(names)}:{pick(['.c', '%.c', 'a', '%', ''])}={pick(['.o', 'x%', '', '%'])})"
        if kind == 13:
            return f"$(foreach v,{inner()},{self.text([*names, 'v', 'v'], depth - 1)})"
        if kind == 14:
            return pick(
                [f"$(word {pick('123')},{inner()})", f"$(wordlist {pick('12')},{pick('0134')},{inner()})"]
            )
        name = pick(names)
        return pick([f"$(call twice,{inner()},{inner()})", f"$(origin {name})", f"$(flavor {name})"])

    def assignment(self, prefix=""):
        index = self.random.randrange(len(NAMES))
        operator = self.random.choice(["=", "=", ":=", ":=", "+=", "+=", "?="])
        modifier = self.random.choice([""] * 8 + ["export "] + ([] if prefix else ["override "]))
        # A variable refers only to those before it, so that none is recursive.
        comment = self.random.choice([""] * 5 + [" # comment"])
        return f"{prefix}{modifier}{NAMES[index]} {operator} {self.text(NAMES[:index])}{comment}\n"

    def condition(self):
        pick = self.random.choice
        if self.random.random() < 0.3:
            return f"{pick(['ifdef', 'ifndef'])} {pick(NAMES)}\n"
        form = pick(["({},{})", "({}, {})", "'{}' \"{}\""])
        return f"{pick(['ifeq', 'ifneq'])} {form.format(self.text(NAMES, 1), self.text(NAMES, 0))}\n"

    def statement(self, depth):
        kind = self.random.randrange(14 if depth else 10)
        if kind < 7:
            return self.assignment()
        if kind == 7:
            return f"undefine {self.random.choice(NAMES)}\n"
        if kind == 8:
            names, word = self.random.choice(["A", "A B"]), self.random.choice(WORDS)
            return f"$(foreach v,{names},$(eval $(v)_x += {word}))\n"
        if kind == 9:
            return f"define E\n{self.text(NAMES[:4])}\n {self.text(NAMES[:4])}\nendef\n"
        text = self.condition() + self.block(depth - 1, 2)
        if kind > 12:
            text += f"else {self.condition()}{self.block(depth - 1, 2)}"
        if kind > 10:
            text += f"else\n{self.block(depth - 1, 2)}"
        return text + "endif\n"

    def block(self, depth, most):
        return "".join(self.statement(depth) for _ in range(self.random.randint(1, most)))

    def makefile(self):
        return "twice = $(2) $1$(1)\n" + self.block(2, 12)

    def with_targets(self):
        targets = ["top", "sub-one", "sub-%", "top sub-one", "%-one"]
        specific = "".join(self.assignment(f"{self.random.choice(targets)}: ") for _ in range(5))
        show = "".join(f"\t$(info <<{index}=$({name})>>)\n" for index, name in enumerate(NAMES))
        return f"{self.makefile()}{specific}{self.block(0, 2)}top: sub-one\nsub-one:\n{show}"
