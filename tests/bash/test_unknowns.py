"""What cannot be evaluated stays unknown, and no more than that."""

import pytest

from pkgtools.syntax.bash.limits import LimitError
from tests.bash.evaluation import DictRoot, evaluate, printed
from tests.support import write_tree


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('echo "/usr/lib/python$(py)/site"', "/usr/lib/python?/site"),
        ('x=/opt/$(a)/lib; echo "${x%/*} ${x#/opt} ${x##*/} $(basename "$x")"', "/opt/? /?/lib ? lib"),
        ('x=$(a); echo "${x:-d}" "${#x}" $((x + 1))', "? ? ?"),
        ('x=a$(b); [[ -n $x ]] && [[ $x != b ]] && echo "${x:+set}"', "set"),
        ('a=(x $(b) z); echo "${a[0]} ${a[2]} ${#a[@]}"', "x ? ?"),
        ('a=(x "$(b)" z); echo "${a[2]} ${#a[@]}"', "z 3"),
        ('x=1 y=1 z=1; if a >&2; then x=2 y=3; else y=3; fi; echo "$x $y $z"', "? 3 1"),
        ('a=(x); b >&2 && a+=(y); a+=(z); echo "${a[@]}"', "x ? z"),
        ('case $(a) in b) x=1;; *) x=1;; esac; case $(a) in b) y=1;; esac; echo "$x ${y-unset}"', "1 ?"),
        ('f() { x=1; a >&2 && return; x=2; }; f; echo "$x"', "?"),
        ("a >&2 || exit 1; x=1; echo $x", "1"),
        ('n=0 k=1; while a >&2; do n=$((n+1)); done; echo "$n $k"', "? 1"),
        ('n=0; while :; do a >&2 && break; n=$((n+1)); done; echo "$n ."', "? ."),
        ('n=0; while :; do a >&2 && exit 1; n=$((n+1)); b >&2 && break; done; echo "$n ."', "? ."),
        ('x=0; for i in $(a); do y=$x; x=1; done; echo "$y ."', "? ."),
        ('x=1; read x; echo "$x ."', "? ."),
        ('(( $(a) && (x = 2) )); echo "$x ."', "? ."),
        ("echo ~/x $RANDOM $HOME", "?/x ? ?"),
        ('x=1; eval "$(a)"; echo $x', "?"),
        ("x=1; $(a); echo $x", "?"),
        ("source /etc/os-release; echo 1", "?"),
        ("echo $((1/0))", "?"),
        ("echo ab | sed -E 's/a|ab/x/'; echo .", "?."),
        ("echo a | sed 'w file'; echo .", "?."),
        ('f() { echo in; }; eval "g() { $(declare -f f)\nf; }"; unset -f f; g', "in"),
    ],
)
def test_unknowns(script, expected):
    assert printed(script).rstrip("\n") == expected


def test_nothing_is_run(tmp_path):
    mark = tmp_path / "mark"
    evaluate(
        f"touch {mark}; x=$(touch {mark}); echo > {mark}; sh -c 'touch {mark}'; sed -n 'w {mark}' <<<a",
        tmp_path,
    )
    assert not mark.exists()


def test_files_of_the_package_are_read_and_no_others(tmp_path):
    files = {
        "pkg/common.sh": "v=1\n",
        "pkg/VERSION": "2.0\n",
        "pkg/a.patch": "",
        "pkg/b.patch": "",
        "secret": "v=9\n",
    }
    folder = write_tree(tmp_path, files) / "pkg"
    (folder / "link").symlink_to(tmp_path / "secret")
    script = ". ./common.sh; [ -f none ] || echo $v $(<VERSION) $(cut -d. -f1 VERSION) *.patch *.none"
    assert printed(script, folder) == "1 2.0 2 a.patch b.patch *.none\n"
    for outside in ("../secret", "link", tmp_path / "secret"):
        assert printed(f"source {outside}; echo $v", folder) == "?"
        assert printed(f"cat {outside}", folder) == "?"
    assert printed("echo ../*", folder) == "?\n"


def test_a_file_is_unknown_once_the_script_may_have_changed_it(tmp_path):
    write_tree(tmp_path, {"VERSION": "old\n"})
    for change in ("echo new > VERSION", "update >&2", "cd sub"):
        assert printed(f"{change}; cat VERSION", tmp_path) == "?"


def test_the_root_answers_for_absolute_paths():
    root = DictRoot({"/usr/bin/clang-21": None, "/opt/rocm/bin/hipcc": None, "/opt/env.sh": "export V=7\n"})
    script = """
        [[ -d /opt/rocm && ! -e /opt/cuda ]] && echo rocm
        command -v clang-22 || command -v clang-21
        PATH=/opt/rocm/bin:$PATH; which hipcc
        for c in /usr/bin/clang-*; do echo ${c##*-}; done
        . /opt/env.sh; echo $V
    """
    assert printed(script, root=root).split() == [
        "rocm",
        "/usr/bin/clang-21",
        "/opt/rocm/bin/hipcc",
        "21",
        "7",
    ]
    assert printed("[ -e /usr ] && echo host") == "?"


@pytest.mark.parametrize(
    "script",
    [
        "f() { f; }; f",
        "f() { f | f & }; f",
        'x=\'eval "$x"\'; eval "$x"',
        "x=x; echo $((x))",
        "while :; do :; done",
        "x=a; for i in {1..99}; do x=$x$x; done",
        'a=(x); for i in {1..99}; do a=("${a[@]}" "${a[@]}"); done',
        "x=aaaaaaaa; for i in {1..99}; do x=${x//a/$x}; done",
        "echo " + "{a,b}" * 40,
        "echo {1..999999999}",
        "printf %999999999s",
        "seq 999999999",
        "echo " + "$(" * 500 + ")" * 500,
        "echo " + "${x:-" * 500 + "}" * 500,
        "echo $((" + "(" * 500 + "1" + ")" * 500 + "))",
        "{ " * 500 + ":" + "; }" * 500,
    ],
    ids=lambda script: script[:30],
)
def test_bombs_are_refused_with_their_line(script):
    with pytest.raises(LimitError, match=r"^script:2: "):
        evaluate("\n" + script)


def test_patterns_do_not_backtrack():
    subject = "a" * 200
    assert printed(f"[[ {subject} == {'*a' * 30}b ]] || echo no") == "no\n"
    assert printed(f"[[ {subject} =~ (a+)+b ]] || echo no") == "?"
