from pkgtools.core.packaging import Certainty
from pkgtools.core.values import Span, Text, Value
from pkgtools.syntax.bash import run_script
from pkgtools.syntax.bash.source import file_value
from tests.bash.evaluation import shown


def run(text, **options):
    return run_script(file_value("rules", text), {}, **options)


def by_name(script):
    return {command.words[0].masked: command for command in script.commands}


def test_every_exact_span_holds_its_text():
    text = """v=21; base='/usr/lib'
    f() { cc "$1"/llvm-${v}/{bin,lib} `echo a\\ b` ${base#/usr}; }
    f $(dirname $base/x) <<E
    E"""
    words = by_name(run(text))["cc"].words
    assert [word.text for word in words] == [
        "cc",
        "/usr/lib/llvm-21/bin",
        "/usr/lib/llvm-21/lib",
        "a",
        "b",
        "/lib",
    ]
    for fragment in (fragment for word in words for fragment in word.fragments):
        assert text[fragment.span.start : fragment.span.end] == fragment.text
        assert fragment.span.line == text.count("\n", 0, fragment.span.start) + 1
    assert [f.span.line for f in words[1].fragments if f.text == "21"] == [1]


def test_a_recipe_keeps_the_spans_and_unknowns_that_it_came_with():
    version, unknown = Span("rules", 3, 40, 42), Value.unknown("$(shell nproc)", Span("rules", 9))
    recipe = (
        Value.of("clang-", Span("rules", 9, 100, 106))
        + Value.of("21", version)
        + Value.of(" '-j")
        + unknown
        + Value.of("'")
    )
    (command,) = run_script(recipe, {}, scope="build").commands
    assert command.words[0].fragments[1] == Text("21", version)
    assert command.words[1].first_unknown == unknown.first_unknown
    assert (command.span.line, command.scope) == (9, "build")


def test_how_each_command_is_reached():
    commands = by_name(
        run("""
        cd build && plain
        optional || true
        required || { echo no; exit 1; }
        if asked; then perhaps; fi
        grep -q x y && guarded
        if false; then never; fi
        probe && exit 1
        afterwards
        [[ -x /opt/tool ]] || return 0
        """)
    )
    summary = {name: (c.tolerant, c.condition, c.certainty.value) for name, c in commands.items()}
    assert summary["plain"] == summary["required"] == summary["afterwards"] == (False, False, "always")
    assert summary["optional"] == (True, False, "always")
    assert summary["asked"] == summary["grep"] == (False, True, "always")
    assert summary["perhaps"] == summary["guarded"] == (False, False, "maybe")
    assert commands["test"].condition and commands["test"].words[2].text == "/opt/tool"
    assert "never" not in commands


def test_an_early_return_puts_only_the_rest_of_its_function_in_doubt():
    commands = by_name(run("f() { test -e x && return; inside; }; f; after; cd y || exit 1; last"))
    certainties = [commands[name].certainty for name in ("inside", "after", "last")]
    assert certainties == [Certainty.MAYBE, Certainty.ALWAYS, Certainty.ALWAYS]


def test_environment_redirections_and_exports():
    script = run("A=1; export A; B=2; CC=gcc CXX=$CC+ make < /etc/in > /tmp/out 2>&1")
    (make,) = script.commands
    assert [(v.name, v.value.text) for v in make.environment] == [("CC", "gcc"), ("CXX", "gcc+")]
    assert ([v.text for v in make.reads], [v.text for v in make.writes]) == (["/etc/in"], ["/tmp/out"])
    assert [(v.name, v.exported) for v in script.variables] == [("A", False), ("A", True), ("B", False)]


def test_unset_variables_are_unknown_unless_the_environment_is_complete():
    assert shown(run('echo "<$X>"').output) == "<?>\n"
    assert run('echo "<$X>"', unset_is_empty=True).output.text == "<>\n"


def test_the_callers_programs_give_output_and_status():
    programs = {"vendor": lambda arguments: (Value.of("Debian\n"), int(arguments[0].text != "--is"))}
    script = run("vendor --is | tr D d; vendor --other >/dev/null", programs=programs)
    assert (script.output.text, script.status) == ("debian\n", 1)
    assert run("other").status is None


def test_a_syntax_error_is_unchecked():
    script = run("true\nif x; then")
    assert [entry.span.line for entry in script.unchecked] == [2]
    assert script.output.text is None
