import random
import re

import pytest

from pkgtools.roots.open import open_roots
from tests.roots.archives import Deb, write_chroot, write_suite
from tests.roots.builds import wanting
from tests.support import call, needs, write_tree


def conflicting(name, other, **more):
    return Deb(name, fields={"Conflicts": other}, **more)


def versions(root):
    return " ".join(
        name + (f"={p.version}" if p.version != "1" else "") for name, p in sorted(root.packages().items())
    )


@pytest.mark.parametrize(
    ("debs", "wanted", "expected"),
    [
        ([Deb("a", depends="b:any, c (>= 1)"), Deb("b", depends="a"), Deb("c"), Deb("d")], "a", "a b c"),
        ([Deb("a"), Deb("b")], "a | b", "a"),
        ([Deb("a"), Deb("b")], "a (>> 1) | none | b", "b"),
        ([Deb("a"), Deb("b"), Deb("c", depends="b")], "c, a | b", "b c"),
        ([Deb("a", depends="none"), Deb("b")], "a | b", "b"),
        ([Deb("real"), Deb("a", provides="real")], "real", "real"),
        ([Deb("a", provides="v"), Deb("b", provides="v (= 13)")], "v (= 13)", "b"),
        ([Deb("a", provides="v"), Deb("b", provides="v", fields={"Priority": "required"})], "v", "b"),
        ([Deb("a", "1"), Deb("a", "1:0"), Deb("a", "2")], "a", "a=1:0"),
        ([conflicting("a", "v", provides="v"), Deb("b"), Deb("c", provides="v")], "a | b, c", "b c"),
        ([Deb("a"), Deb("b"), conflicting("c", "a"), Deb("d", depends="none")], "a | b, c | d", "b c"),
        (
            [
                Deb("a", fields={"Breaks": "b (<< 1)", "Pre-Depends": "b", "Recommends": "c"}),
                Deb("b"),
                Deb("c"),
            ],
            "a",
            "a b",
        ),
        (
            [Deb("e", fields={"Essential": "yes"}), Deb("build-essential", depends="a"), Deb("a")],
            "",
            "a build-essential e",
        ),
    ],
)
def test_closure(tmp_path, debs, wanted, expected):
    write_suite(tmp_path, "sid", debs)
    root = open_roots("debian", suite="sid", mirror=str(tmp_path)).for_build(wanting(wanted))
    assert (versions(root), root.unmet) == (expected, [])


@pytest.mark.parametrize(
    ("debs", "wanted", "reason", "nearest"),
    [
        ([Deb("a")], "a, none", "the build needs none, which is in no repository", "a"),
        ([Deb("a")], "a (>= 2)", "the build needs a (>= 2), but sid has a 1", "a"),
        (
            [Deb("a", depends="b"), Deb("b", depends="none")],
            "a",
            "b 1 needs none, which is in no repository",
            "a b",
        ),
        ([conflicting("a", "b"), Deb("b")], "a, b", "b 1 conflicts with a 1", "a b"),
        ([Deb("a", "1"), Deb("a", "2")], "a (<< 2)", "the build needs a (< 2), but sid has a 2", "a=2"),
    ],
)
def test_unmet_dependencies(tmp_path, debs, wanted, reason, nearest):
    write_suite(tmp_path, "sid", debs)
    root = open_roots("debian", suite="sid", mirror=str(tmp_path)).for_build(wanting(wanted))
    assert root.unmet == [(wanting(wanted)[-1], reason)]
    assert versions(root) == nearest


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("tool", "libc libc-dev ssl-a tool"),
        ("new-tool", "libc=2 libc-dev=2 new-tool ssl-a"),
        ("ssl-b", "libc libc-dev ssl-b"),
    ],
)
def test_a_chroots_packages_change_only_where_needed(tmp_path, wanted, expected):
    old = [Deb("libc"), Deb("libc-dev", depends="libc (= 1)"), Deb("ssl-a")]
    new = [Deb("libc", "2"), Deb("libc-dev", "2", depends="libc (= 2)"), conflicting("ssl-b", "ssl-a")]
    tools = [Deb("tool", depends="libc"), Deb("new-tool", depends="libc (>= 2)")]
    write_suite(tmp_path, "sid", new + tools)
    chroot = write_chroot(tmp_path / "chroot", old, f"deb file://{tmp_path} sid main\n")
    root = open_roots("debian", root=str(chroot)).for_build(wanting(wanted))
    assert (versions(root), root.unmet) == (expected, [])


@pytest.mark.parametrize(("apt", "expected"), [("2.6.1", "a apt=2.6.1 b c"), ("3.2.0", "apt=3.2.0 b c")])
def test_a_newer_apt_chooses_last(tmp_path, apt, expected):
    write_suite(tmp_path, "sid", [Deb("a"), Deb("b"), Deb("c", depends="b")])
    chroot = write_chroot(tmp_path / "chroot", [Deb("apt", apt)], f"deb file://{tmp_path} sid main\n")
    assert versions(open_roots("debian", root=str(chroot)).for_build(wanting("a | b, c"))) == expected


def test_a_hopeless_search_ends(tmp_path):
    pigeons = [
        conflicting(f"p{p}h{h}", f"hole{h}", provides=f"hole{h}, pigeon{p}")
        for p in range(12)
        for h in range(11)
    ]
    write_suite(tmp_path, "sid", pigeons)
    roots = open_roots("debian", suite="sid", mirror=str(tmp_path))
    assert roots.for_build(wanting(", ".join(f"pigeon{p}" for p in range(12)))).unmet


@needs("apt-get")
@pytest.mark.parametrize("seed", range(3))
def test_random_archives_agree_with_apt(tmp_path, seed):
    chance = random.Random(seed)

    def relation(first):
        return f"p{chance.randrange(first, 42)}" + chance.choice(["", "", "", " (>= 2)"])

    debs = [
        Deb(
            f"p{n}",
            chance.choice("1222"),
            depends=", ".join(relation(n + 1) for _ in range(chance.randint(0, 2))),
        )
        for n in range(40)
    ]
    write_suite(tmp_path / "archive", "sid", debs)
    places = {"State::lists": "lists", "State::status": "status", "Cache": "lists", "Etc": "."}
    write_tree(
        tmp_path,
        {
            "sources.list": f"deb [trusted=yes] file://{tmp_path}/archive sid main",
            "status": "",
            "lists/partial/x": "",
        },
    )
    apt = [
        "apt-get",
        "-oAPT::Architecture=amd64",
        *(f"-oDir::{key}={tmp_path / name}" for key, name in places.items()),
    ]
    call(*apt, "update")
    roots = open_roots("debian", suite="sid", mirror=str(tmp_path / "archive"))
    for _ in range(10):
        wanted = f"{relation(0)} | {relation(0)}"
        answer = call(*apt, "--simulate", "satisfy", wanted, check=False, env={"LC_ALL": "C"})
        root = roots.for_build(wanting(wanted))
        assert bool(root.unmet) == bool(answer.returncode), wanted
        if not root.unmet:
            assert set(root.packages()) == set(re.findall(r"Inst (\S+)", answer.stdout)), wanted
