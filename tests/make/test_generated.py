from random import Random

import pytest

from pkgtools.syntax.make.recipes import Walker
from tests.make.generate import NAMES, Generator
from tests.make.oracle import agrees, gnu_make, gnu_values, interpret, our_values, probed
from tests.support import needs

pytestmark = needs("make")

SEEDS = range(100)


def compare(text, ours, theirs):
    for name in NAMES:
        assert agrees(ours[name], theirs[name]), f"{name}: {ours[name].masked!r} != {theirs[name]!r}\n{text}"


def check_variables(seed, unknowns):
    text = Generator(Random(seed), unknowns).makefile()
    theirs = gnu_values(text, NAMES)
    if theirs is None:
        return False
    ours = our_values(text, NAMES)
    compare(text, ours, theirs)
    assert unknowns or all(value.text is not None for value in ours.values()), text
    for fragment, span in (fragment for value in ours.values() for fragment in value.fragments):
        if not unknowns and span and span.end - span.start == len(fragment):
            assert text[span.start : span.end] == fragment
            assert text.count("\n", 0, span.start) + 1 == span.line
    return True


def check_target_variables(seed, unknowns):
    text = Generator(Random(seed), unknowns).with_targets()
    done = gnu_make(text, "-n", "top")
    if done.returncode:
        return False
    make = interpret(text)
    for recipe in Walker(make).walk("top"):
        if recipe.target == "sub-one":
            compare(text, {name: make.expander.variable(name) for name in NAMES}, probed(done.stdout, NAMES))
            return True
    return False


@pytest.mark.parametrize("unknowns", [False, True])
@pytest.mark.parametrize("check", [check_variables, check_target_variables])
def test_what_is_called_known_is_what_gnu_make_gives(check, unknowns):
    assert sum(check(seed, unknowns) for seed in SEEDS) > len(SEEDS) * 0.8
