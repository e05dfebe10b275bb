"""Reading and assigning variables, with the attributes that `declare` gives them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash.arithmetic import as_value, calculate
from pkgtools.syntax.bash.limits import MAX_NESTING
from pkgtools.syntax.bash.source import computed
from pkgtools.syntax.bash.state import EMPTY, UNSET, Binding, Key, Spread, scalar, spread_in

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

# An element of `name=(...)`, with its subscript if it has one.
Entry = tuple[Value | None, Value]

_SET_BY_BASH = frozenset(
    """_ UID EUID PPID RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME PWD OLDPWD HOSTNAME HOSTTYPE OSTYPE
    MACHTYPE LINENO FUNCNAME GROUPS PIPESTATUS SHELL SHELLOPTS SHLVL OPTIND OPTERR DIRSTACK PS4 PATH
    HOME""".split()  # noqa: SIM905
)


class Variables:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell

    def inherited(self, name: str, span: Span | None = None) -> Binding:
        """What a variable holds that the script has not set."""
        shell = self._shell
        if name == "IFS":
            return scalar(Value.of(" \t\n"))
        if name in _SET_BY_BASH or name.startswith("BASH") or shell.is_inherited(name):
            flags = frozenset("x" if name in ("PATH", "HOME") or name.endswith("FLAGS") else "")
            return Binding({}, flags, vague=Unknown(f"${name} comes from the environment", span))
        if shell.state.opaque:
            return Binding({}, vague=shell.state.opaque)
        return UNSET

    def binding(self, name: str, span: Span | None = None) -> Binding:
        name = self._target(name)
        return self._shell.state.scope_of(name).get(name) or self.inherited(name, span)

    def bind(self, name: str, binding: Binding) -> None:
        name = self._target(name)
        self._shell.state.scope_of(name)[name] = binding

    def is_reference(self, name: str) -> bool:
        return "n" in self._shell.state.scope_of(name).get(name, UNSET).flags

    def _target(self, name: str) -> str:
        """The variable behind a chain of name references."""
        for _ in range(MAX_NESTING):
            binding = self._shell.state.scope_of(name).get(name)
            if binding is None or "n" not in binding.flags:
                return name
            target = binding.items.get(0, EMPTY).text
            if not target or not target.isidentifier():
                break
            name = target
        self._shell.give_up(f"the name reference {name} cannot be followed")
        return name

    def key(self, name: str, subscript: Value, span: Span) -> Key | Unknown:
        binding = self.binding(name, span)
        if "A" in binding.flags:
            return subscript.first_unknown or subscript.masked
        index = calculate(self._shell, subscript, span)
        if isinstance(index, Unknown) or index >= 0:
            return index
        index += _next_index(binding)
        unknown = spread_in(binding.values)
        return unknown or (index if index >= 0 else self._shell.give_up(f"bad subscript of {name}", span))

    def locate(self, reference: str, span: Span) -> tuple[str, Key | Unknown]:
        """The variable and key that text such as `a[i+1]` names."""
        name, bracket, rest = reference.partition("[")
        if not bracket:
            return name, 0
        if any(character in rest for character in "$'\"`@"):
            return name, Unknown(f"the subscript of {reference} is not evaluated", span)
        return name, self.key(name, Value.of(rest[:-1]), span)

    def element(self, name: str, key: Key | Unknown, span: Span | None = None) -> Value | None:
        """None if it is unset."""
        if isinstance(key, Unknown):
            return Value((Spread(*key),))
        binding = self.binding(name, span)
        if binding.is_array:
            self._shell.budget.handle(len(binding.items))
        if unknown := binding.shifted_by(key):
            return Value((Spread(*unknown),))
        return binding.items.get(str(key) if "A" in binding.flags else key)

    def assign(
        self, name: str, value: Value, span: Span, *, key: Key | Unknown | None = None, append: bool = False
    ) -> None:
        old = self.binding(name, span)
        if self._is_readonly(name, old, span):
            return
        flags = old.flags if old.is_array or not key else old.flags | {"a"}
        key = key or ("0" if "A" in flags else 0)
        vague = old.shifted_by(key) if not isinstance(key, Unknown) and flags & {"a", "A"} else None
        if isinstance(key, Unknown) or vague:
            self.bind(name, Binding({}, flags, span, key if isinstance(key, Unknown) else vague))
            return
        if append:
            before = self.element(name, key, span) or EMPTY
            value = (
                Value.join([before, Value.of("+("), value, Value.of(")")]) if "i" in flags else before + value
            )
        self._shell.check_size(value)
        self._shell.budget.handle(len(old.items))
        items = {**old.items, key: self._converted(value, flags, span)}
        if "a" in flags and key not in old.items:
            items = dict(sorted(items.items()))
        self.bind(name, Binding(items, flags, span))

    def assign_array(self, name: str, entries: Sequence[Entry], span: Span, *, append: bool = False) -> None:
        old = self.binding(name, span)
        if self._is_readonly(name, old, span):
            return
        flags = old.flags if "A" in old.flags else old.flags | {"a"}
        items = dict(old.items) if append else {}
        if append and old.vague:
            items = dict(enumerate(old.values))
        vague = old.vague if append and "A" in flags else None
        following = int(next(reversed(items), -1)) + 1 if "a" in flags else 0
        if "A" in flags and all(subscript is None for subscript, _ in entries):
            words = [value for _, value in entries]
            entries = list(zip(words[::2], [*words[1::2], EMPTY], strict=False))
        elif not flags & {"A", "i", "l", "u"} and all(subscript is None for subscript, _ in entries):
            items.update(enumerate((value for _, value in entries), following))
            entries = ()
        for subscript, value in entries:
            key = following if subscript is None else self.key(name, subscript, span)
            if isinstance(key, Unknown):
                vague = key
            elif subscript is None and "A" in flags:
                vague = Unknown("this element has no subscript", span)
            else:
                items[key] = self._converted(value, flags, span)
                following = key + 1 if isinstance(key, int) else 0
        if "a" in flags and any(subscript is not None for subscript, _ in entries):
            vague = vague or spread_in(list(items.values()))
            items = dict(sorted(items.items()))
        self._shell.budget.check_words(len(items))
        self._shell.budget.handle(len(items) // 4 + len(entries))
        self.bind(name, Binding({} if vague else items, flags, span, vague))

    def unset(self, reference: str, span: Span) -> None:
        name, key = self.locate(reference.removesuffix("[@]").removesuffix("[*]"), span)
        old = self.binding(name, span)
        if "r" in old.flags:
            return
        if "[" not in reference or (not old.is_array and key == 0):
            self.bind(name, UNSET)
        elif reference.endswith(("[@]", "[*]")):
            self.bind(name, Binding({}, old.flags, span))
        elif vague := key if isinstance(key, Unknown) else old.shifted_by(key):
            self.bind(name, Binding({}, old.flags, span, vague))
        else:
            self._shell.budget.handle(len(old.items))
            self.bind(name, old._replace(items={k: v for k, v in old.items.items() if k != key}))

    def _is_readonly(self, name: str, binding: Binding, span: Span) -> bool:
        if "r" in binding.flags:
            self._shell.give_up(f"{name} is read-only", span)
        return "r" in binding.flags

    def _converted(self, value: Value, flags: frozenset[str], span: Span) -> Value:
        if "i" in flags:
            return as_value(calculate(self._shell, value, span), span)
        if "l" in flags or "u" in flags:
            if unknown := value.first_unknown:
                return Value((unknown,))
            return computed(value.masked.lower() if "l" in flags else value.masked.upper(), span)
        return value


def _next_index(binding: Binding) -> int:
    return int(max(binding.items, default=-1)) + 1
