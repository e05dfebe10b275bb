"""Whatever the evaluator calls known must be what the real bash prints."""

import contextlib
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgtools.core.errors import PkgtoolsError
from pkgtools.syntax.bash.limits import LimitError
from tests.bash.evaluation import evaluate, known_output, real_bash
from tests.support import call, needs

pytestmark = needs("bash", "sed", "awk", "grep")

PRELUDE = "p() { printf '<%s>' \"$@\"; echo; }\n"
# One script a line; ⏎ stands for a line break inside it.
SCRIPTS = (Path(__file__).parent / "scripts.txt").read_text().splitlines()


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script[:40])
def test_script_is_known_and_equal(script, tmp_path):
    script = PRELUDE + script.replace("⏎", "\n")
    assert known_output(script, tmp_path) == real_bash(script, tmp_path)


class Generator:
    """Random scripts from a small grammar, over few enough letters that patterns often match."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def some(self, make, most, separator=""):
        return separator.join(make() for _ in range(self.random.randint(1, most)))

    def text(self):
        return self.some(lambda: self.pick("a", "b", "ab", "B", ".", "-", "1", "20"), 4)

    def pattern(self):
        pieces = ("a", "b", ".", "*", "*", "?", "[ab]", "[!a]", "[0-9]", "'*'", "$y", '"$y"', "\\.")
        return self.some(lambda: self.pick(*pieces), 3)

    def number(self):
        operator = self.pick("+", "-", "*", "<", "==", "&&", "||", "&", "|", "^", "<<", ">=")
        return self.pick(
            "0", "1", "2", "n", "-1", "${#x}", "n++", lambda: f"({self.number()} {operator} {self.number()})"
        )

    def parameter(self):
        name = self.pick("x", "x", "y", "e", "u", "a[@]", "a[*]", "a[1]", "z[@]", "@", "1")
        operation = self.pick(
            "",
            lambda: self.pick("#", "##", "%", "%%") + self.pattern(),
            lambda: (
                f"{self.pick('/', '//', '/#', '/%')}{self.pattern()}/{self.pick('', '&', self.text, '$y')}"
            ),
            lambda: self.pick(":-", "-", ":+", "+") + self.pick(self.text, self.word),
            lambda: f":{self.pick('1', '2', ' -1', ' -9', '9')}{self.pick('', ':0', ':1', ':2')}",
            lambda: self.pick("^", "^^", ",,"),
        )
        return f"${{{name}{operation}}}"

    def part(self):
        return self.pick(
            self.text,
            self.parameter,
            self.parameter,
            lambda: f'"{self.parameter()}"',
            lambda: f'"{self.text()} {self.parameter()}"',
            lambda: f"$(({self.number()}))",
            lambda: f"$(echo {self.parameter()})",
            lambda: self.pick("''", "$x", "$e", "\\ ", "'a b'"),
        )

    def word(self):
        return self.some(self.part, 2)

    def words(self):
        return self.some(
            lambda: self.pick(self.word, self.word, lambda: f"{self.text()}{{,{self.part()}}}"), 3, " "
        )

    def condition(self):
        return self.pick(
            lambda: f"[[ $x == {self.pattern()} ]]",
            lambda: f'[ "{self.parameter()}" = {self.text()} ]',
            lambda: f"[[ -n $y && ! $x = *{self.pattern()} ]]",
            lambda: f"(( {self.number()} ))",
            "coin",
            "coin",
        )

    def statement(self, depth=0):
        def body():
            return self.some(lambda: self.statement(depth + 1), 2, "; ")

        leave = self.pick("break", "continue")
        plain = (
            lambda: f"p {self.words()}",
            lambda: f"{self.pick('x', 'y')}{self.pick('=', '+=')}{self.word()}",
            lambda: f"a{self.pick('=', '+=')}({self.words()})",
            lambda: self.pick("unset y", "shift", "a[1]=q", "unset 'a[0]'", "IFS=.", "n=$((n+1))", "y=same"),
        )
        nested = (
            lambda: f"if {self.condition()}; then {body()}; else {body()}; fi",
            lambda: f"{self.condition()} {self.pick('&&', '||')} {{ {body()}; }}",
            lambda: f"for i in {self.words()}; do {body()}; {self.condition()} && {leave}; y=$i; done",
            lambda: f"case $x in {self.pattern()}) {body()};; *) {body()};; esac",
            lambda: (
                f"f{depth}() {{ local y; {self.condition()} && return; {body()}; }}; f{depth} {self.words()}"
            ),
            lambda: f"( {body()} )",
        )
        return self.pick(*plain, *(nested if depth < 2 else ()))

    def script(self):
        setup = f"x='{self.text()} {self.text()}'; y={self.text()}; e=; n=3; z=()"
        setup += f"; a=({self.text()} '' 'b a'); set -- a.b 'c d'"
        return f"{setup}\n{self.some(self.statement, 4, chr(10))}\n"

    def regex(self):
        atoms = ("a", "b", ".", "[ab]", "[^a]", "[0-9]", "\\.", "(a|ab)", "(b.)", "[[:alpha:]]")
        inner = self.some(lambda: self.pick(*atoms) + self.pick("", "", "*", "+", "?", "{2}"), 3)
        return self.pick("", "", "^") + inner + self.pick("", "", "$")

    def filter(self):
        return self.pick(
            lambda: f"sed -E 's/{self.regex()}/{self.pick('', '<&>', 'x')}/{self.pick('', 'g', '2', 'p')}'",
            lambda: f"sed 's/{self.regex()}/_/g'",
            lambda: (
                f"sed -nE '{self.pick('1', '2', '/a/')},{self.pick('2', '$', '/b/')}{self.pick('', '!')}p'"
            ),
            lambda: f"grep -E{self.pick('', 'o', 'v', 'c', 'x', 'i')} '{self.regex()}'",
            lambda: f"cut -d{self.pick('.', '-')} -f{self.pick('1', '2-', '-2', '1,3')}",
            lambda: f"tr {self.pick('a-b X', '-d .', '-s ab', 'ab. 12', '-s .1 _')}",
            lambda: f"{self.pick('head', 'tail')} -n {self.pick('0', '1', '+2', '-1')}",
            lambda: f"awk -F{self.pick('.', '[.-]')} '{{print {self.pick('$1', '$NF', '$2 $1', 'NF, $3')}}}'",
            lambda: f"sort {self.pick('-V', '-u', '-r')}",
        )


def run_all(scripts, directory):
    """Each in a subshell of one bash, which is far quicker than a bash for each."""
    (directory / "all.sh").write_text("".join(f"(\n{script}\n); printf '\\0'\n" for script in scripts))
    empty = directory / "empty"
    empty.mkdir(exist_ok=True)
    return real_bash(". ../all.sh", empty).split("\0")[:-1]


def agreement(scripts, directory):
    """Asserts that nothing is wrong, and gives the share of the scripts that is known."""
    known = {}
    for script in scripts:
        with contextlib.suppress(LimitError):  # a random loop can double an array
            if (output := known_output(script)) is not None:
                known[script] = output
    for (script, ours), theirs in zip(known.items(), run_all(known, directory), strict=True):
        assert ours == theirs, script
    return len(known) / len(set(scripts))


def test_generated_scripts(tmp_path):
    ending = 'p "$x" "$y" "${a[@]}" $n'
    scripts = [f"{PRELUDE}coin() {{ true; }}\n{Generator(seed).script()}{ending}" for seed in range(200)]
    assert agreement(scripts, tmp_path) > 0.8


def test_what_is_known_holds_whichever_way_an_unknown_condition_goes(tmp_path):
    scripts, expected = [], []
    for seed in range(1000, 1120):
        script = "p() { :; }\n" + Generator(seed).script()
        shell = evaluate("coin() { toss >/dev/null; }\n" + script)
        for name in ("x", "y", "n", "a"):
            texts = [value.text for value in shell.variables.binding(name).values]
            if "coin" in script and None not in texts and not shell.state.opaque:
                for coin in ("true", "false", "((tosses++ % 2))"):
                    scripts.append(f'coin() {{ {coin}; }}\n{script}printf "<%s>" "${{{name}[@]}}"')
                    expected.append("".join(f"<{text}>" for text in texts or [""]))
    assert len(scripts) > 100
    for script, ours, theirs in zip(scripts, expected, run_all(scripts, tmp_path), strict=True):
        assert ours == theirs, script


def test_generated_text_filters(tmp_path):
    generators = map(Generator, range(200))
    scripts = [f"printf '%s\\n' {g.some(g.text, 4, ' ')} | {g.filter()}; echo $?" for g in generators]
    assert agreement(scripts, tmp_path) > 0.8


TOKENS = (
    *(
        "a",
        "x=1",
        "a=(",
        " ",
        " ",
        "\n",
        ";",
        "&&",
        "|",
        "(",
        ")",
        "{ ",
        "; }",
        "'",
        '"',
        "`",
        "\\",
        "#",
        "$(",
        "${x",
    ),
    *(
        "}",
        "$((",
        "))",
        "if a; then ",
        "; fi",
        "for i in a; do ",
        "; done",
        "case a in a) ",
        ";; esac",
        "f() ",
    ),
    *("[[ a ", " ]]", ">", "<<E\n", "\nE\n", ":-", "/", "[", "]", "$x", "{a,b}", "eval ", "read ", "printf "),
)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_text_is_read_or_refused_cleanly(script):
    try:
        evaluate(script)
    except PkgtoolsError as error:
        assert error.message.startswith("script:")


@pytest.mark.parametrize(
    "script",
    [
        "a=(b",
        "if a; then b",
        "echo 'a",
        'echo "a',
        "echo $(a",
        "echo ${a",
        "a &&",
        "f() { }",
        "fi",
        "a ;; b",
        "a (b)",
    ],
)
def test_what_bash_rejects_is_a_syntax_error(script):
    assert call("bash", "-n", "-c", script, check=False).returncode
    with pytest.raises(PkgtoolsError, match=r"script:1: syntax error"):
        evaluate(script)
