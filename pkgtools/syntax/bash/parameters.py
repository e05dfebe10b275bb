"""Parameter expansion: `$x` and every form of `${x...}`."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from pkgtools.core.values import Text, Unknown, Value
from pkgtools.syntax.bash import strings
from pkgtools.syntax.bash.arithmetic import as_value
from pkgtools.syntax.bash.nodes import Parameter, Word
from pkgtools.syntax.bash.pieces import Kind, Piece, pieces_of
from pkgtools.syntax.bash.source import computed
from pkgtools.syntax.bash.state import EMPTY, Key, Spread, is_empty, spread_in

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell


def _spread(unknown: Unknown) -> list[Value]:
    return [Value((Spread(*unknown),))]


def _all_sign(node: Parameter) -> str:
    """`@` or `*` if the parameter stands for a list."""
    sign = node.subscript.raw if node.subscript else node.name
    return sign if sign in ("@", "*") else ""


class Parameters:
    """A parameter's content is a list throughout: empty while it is unset, of one value for a scalar."""

    def __init__(self, shell: "Shell") -> None:
        self._shell = shell

    def expand(self, node: Parameter, quoted: bool) -> list[Piece]:
        if not node.name or (node.prefix == "#" and node.operator):
            return pieces_of(Value((self._shell.give_up("bad substitution", node.span),)), quoted)
        if node.prefix == "!" and not _all_sign(node):
            target = self._indirect(node)
            if isinstance(target, Unknown):
                return self._joined(_spread(target), "@", quoted)
            node = target
        values, sign = self._keys(node) if node.prefix == "!" else self._content(node), _all_sign(node)
        if node.prefix == "#":
            return pieces_of(as_value(_length(values, sign), node.span), quoted)
        if node.operator[-1:] in ("-", "=", "+", "?"):
            return self._with_default(node, values, quoted)
        if node.operator == ":":
            values = self._sublist(node, values) if sign else self._substring(node, values)
        elif node.operator:
            change = self._operation(node)
            values = [_changed(value, change) for value in values]
        return self._joined(values, sign, quoted)

    def _joined(self, values: list[Value], sign: str, quoted: bool) -> list[Piece]:
        if not sign:
            return pieces_of(values[0] if values else EMPTY, quoted)
        separators = self._shell.expander.separators()
        glue: Text | Unknown = separators if isinstance(separators, Unknown) else Text(separators[:1])
        if sign == "*" and quoted:
            return pieces_of(Value(tuple(f for value in values for f in (glue, *value.fragments))[1:]), True)
        if glue != Text(" ") and len(values) > 1:
            # Whether bash joins with a space or with IFS here varies with the operator and the context.
            odd = Unknown("a list under this IFS is not evaluated", self._shell.budget.span)
            if not quoted and glue not in (Text("\t"), Text("\n")):
                return [(odd, Kind.EXPANDED)]
            glue = odd if sign == "@" else glue
        kind = Kind.QUOTED if quoted else Kind.EXPANDED
        pieces: list[Piece] = []
        for value in values:
            pieces.append((glue, Kind.BREAK))
            pieces += [(fragment, kind) for fragment in value.fragments or (Text(""),) * quoted]
        return pieces[1:]

    def _key(self, node: Parameter) -> Key | Unknown:
        if node.subscript is None:
            return 0
        return self._shell.variables.key(node.name, self._shell.expander.value(node.subscript), node.span)

    def _content(self, node: Parameter) -> list[Value]:
        shell, name = self._shell, node.name
        if not name.isidentifier():
            return self._special(node)
        if not _all_sign(node):
            value = shell.variables.element(name, self._key(node), node.span)
            return [] if value is None else [value]
        binding = shell.variables.binding(name, node.span)
        if "A" in binding.flags and not binding.vague:
            return [binding.items[key] for key in strings.hash_order(list(map(str, binding.items)))]
        return binding.values

    def _special(self, node: Parameter) -> list[Value]:
        arguments = list(self._shell.state.arguments)
        if node.name in ("@", "*"):
            return arguments
        if node.name == "#":
            return [as_value(_length(arguments, "@"), node.span)]
        if node.name == "?":
            return [as_value(self._shell.status, node.span)]
        if node.name.isdigit() and (position := int(node.name[:9])):
            unknown = spread_in(arguments[:position])
            return _spread(unknown) if unknown else arguments[position - 1 : position]
        return [Value.unknown(f"${node.name} depends on the running shell", node.span)]

    def _keys(self, node: Parameter) -> list[Value]:
        binding = self._shell.variables.binding(node.name, node.span)
        if unknown := spread_in(binding.values):
            return _spread(unknown)
        keys = [str(key) for key in binding.items]
        if "A" in binding.flags and len(keys) > strings.MAX_ORDERED_KEYS:
            return _spread(Unknown("the order of so many keys is not evaluated", node.span))
        return [
            computed(key, node.span) for key in (strings.hash_order(keys) if "A" in binding.flags else keys)
        ]

    def _indirect(self, node: Parameter) -> Parameter | Unknown:
        if node.operator in ("@", "*") and not node.operands[0].raw:
            return Unknown("the names of variables depend on the environment", node.span)
        if self._shell.variables.is_reference(node.name):
            return Unknown("the target of a name reference is not evaluated", node.span)
        reference = Value.join(self._content(node))
        match = re.fullmatch(r"(\w+|[@*#])(?:\[([^$`'\"]+)\])?", reference.masked, re.ASCII)
        if not match or reference.first_unknown:
            return reference.first_unknown or self._shell.give_up("bad indirect expansion", node.span)
        subscript = strings.literal_word(match[2], node.span) if match[2] else None
        return node._replace(name=match[1], prefix="", subscript=subscript)

    def _with_default(self, node: Parameter, values: list[Value], quoted: bool) -> list[Piece]:
        shell, sign, action = self._shell, _all_sign(node), node.operator[-1]
        missing: bool | Unknown = not values
        if values and node.operator[0] == ":":
            missing = is_empty(Value.join(values, "" if spread_in(values) else " "))
        elif (unknown := spread_in(values)) and is_empty(Value.join(values)):
            missing = unknown
        if isinstance(missing, Unknown):
            if action != "?":
                shell.flow.perhaps(missing, lambda: self._use_operand(node, quoted))
            return self._joined(_spread(missing), sign, quoted)
        if missing != (action == "+"):
            return self._use_operand(node, quoted)
        return self._joined([] if missing else values, sign, quoted)

    def _use_operand(self, node: Parameter, quoted: bool) -> list[Piece]:
        shell, (word,) = self._shell, node.operands
        if node.operator[-1] == "?":
            return pieces_of(Value((shell.give_up(f"{node.name} is not set", node.span),)), quoted)
        if node.operator[-1] == "=":
            value = shell.expander.value(word)
            shell.variables.assign(node.name, value, node.span, key=self._key(node))
            shell.record.assigned(node.name, [value], node.span, word)
            return pieces_of(value, quoted)
        if word.raw.startswith("~") and not quoted:
            return pieces_of(shell.expander.value(word), quoted)
        if self._is_erratic(word, quoted):
            return [(Spread("this default is not evaluated", node.span), Kind.QUOTED)]
        pieces = shell.expander.pieces(word.parts, quoted=quoted)
        unquoted: list[Piece] = [(f, Kind.EXPANDED if kind is Kind.BARE else kind) for f, kind in pieces]
        return unquoted or pieces_of(EMPTY, quoted)

    def _is_erratic(self, default: Word, quoted: bool) -> bool:
        """Bash splits the text beside a list here even in quotes, and may read $a"b" as $ab."""
        if "$" not in default.raw:
            return False
        if re.search(r"\[@\]|\$\{?@", default.raw):
            return len(default.parts) > 1 or self._shell.expander.separators() != " \t\n"
        return quoted and bool(re.search(r'\$\w+"+\w', default.raw))

    def _bounds(self, node: Parameter) -> tuple[int, int | None] | Unknown:
        numbers = [self._shell.expander.number(word) for word in node.operands]
        known = [number for number in numbers if not isinstance(number, Unknown)]
        unknown = next((number for number in numbers if isinstance(number, Unknown)), None)
        return unknown or (known[0], known[1] if len(known) > 1 else None)

    def _substring(self, node: Parameter, values: list[Value]) -> list[Value]:
        if not values:
            return []
        bounds, value = self._bounds(node), values[0]
        if isinstance(bounds, Unknown):
            return [Value((bounds,))]
        if unknown := value.first_unknown:
            return [Value((unknown,))]
        (start, length), size = bounds, len(value.masked)
        start += size if start < 0 else 0
        if not 0 <= start <= size:
            return [EMPTY]
        end = size if length is None else size + length if length < 0 else start + length
        if end < start:
            return [Value((self._shell.give_up("the substring ends before it starts", node.span),))]
        return [value.slice(start, end)]

    def _sublist(self, node: Parameter, values: list[Value]) -> list[Value]:
        bounds = spread_in(values) or self._bounds(node)
        if isinstance(bounds, Unknown):
            return _spread(bounds)
        start, length = bounds
        if node.subscript is None:
            items = dict(enumerate([Value.unknown("$0 depends on the running shell", node.span), *values]))
        elif "a" in (binding := self._shell.variables.binding(node.name)).flags and not node.prefix:
            items = {int(index): value for index, value in binding.items.items()}
        elif not values:
            return []
        elif not binding.is_array:
            return self._substring(node, values)
        else:
            return _spread(Unknown("this slice is not evaluated", node.span))
        if length is not None and length < 0:
            return _spread(self._shell.give_up("the slice has a negative length", node.span))
        start += max(items, default=-1) + 1 if start < 0 else 0
        return [value for index, value in items.items() if 0 <= start <= index][:length]

    def _operation(self, node: Parameter) -> Callable[[Value], Value] | Unknown:
        operator, word = node.operator, node.operands[0]
        if operator in ("@", "*"):
            if word.raw == "Q":
                return strings.single_quote
            if word.raw not in ("U", "L", "u"):
                return Unknown(f"${{...{operator}{word.raw}}} is not evaluated", node.span)
            return lambda value: strings.change_case(value, {"U": "^^", "L": ",,", "u": "^"}[word.raw], None)
        pattern = self._shell.expander.pattern(word)
        if isinstance(pattern, Unknown):
            return pattern
        if operator[0] in "#%":
            return lambda value: strings.trim(value, operator, pattern)
        if operator[0] != "/":
            return lambda value: strings.change_case(value, operator, pattern if word.raw else None)
        replacement = self._replacement(node.operands[1]) if len(node.operands) > 1 else [EMPTY]
        return lambda value: strings.replace(value, operator, pattern, replacement, self._shell.budget)

    def _replacement(self, word: Word) -> list[Value]:
        """The stretches of a replacement between its unquoted ampersands, which stand for the match."""
        if word.raw == "~" or word.raw.startswith("~/"):
            return [self._shell.expander.value(word)]
        stretches = [EMPTY]
        for fragment, kind in self._shell.expander.pieces(word.parts):
            whole, done = Value((fragment,)), 0
            if kind is not Kind.QUOTED and isinstance(fragment, Text):
                for match in re.finditer(r"\\[\\&]|&", fragment.text):
                    stretches[-1] += whole.slice(done, match.start())
                    done = match.start() + 1
                    if match[0] == "&":
                        stretches.append(EMPTY)
            stretches[-1] += whole.slice(done)
        return stretches


def _length(values: list[Value], sign: str) -> int | Unknown:
    if sign:
        return spread_in(values) or len(values)
    return (values[0].first_unknown or len(values[0].masked)) if values else 0


def _changed(value: Value, change: Callable[[Value], Value] | Unknown) -> Value:
    if unknown := spread_in([value]):
        changed = Value((unknown,)) if isinstance(change, Unknown) else change(value)
        return changed if spread_in([changed]) else Value((unknown,))
    return Value((change,)) if isinstance(change, Unknown) else change(value)
