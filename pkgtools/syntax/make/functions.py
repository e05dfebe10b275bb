"""Make's functions on text. A word with an unknown part gives an unknown word; the others are kept."""

import posixpath
import re
from collections.abc import Callable
from itertools import zip_longest

from pkgtools.core.values import HOLE, Fragment, Value
from pkgtools.syntax.make.patterns import Pattern
from pkgtools.syntax.make.text import (
    EMPTY,
    NUMBER,
    SPACE,
    WORD,
    Source,
    computed,
    could_be,
    doubt,
    join_words,
    mask,
    words,
)


def _hides(text: str, sought: str) -> bool:
    """Whether the unknown parts of a masked text could hold some of `sought`."""
    return HOLE in text or (NUMBER in text and any(map(str.isdigit, sought)))


def _each_word(value: Value, change: Callable[[Value, str], Value | None], sought: str = "") -> Value:
    results = [
        doubt(word) if _hides(text := mask(word), sought) else change(word, text) for word in words(value)
    ]
    return join_words(result for result in results if result is not None)


def subst(old: Value, new: Value, value: Value) -> Value:
    sought, source = mask(old), Source(value)
    if unknown := doubt(old):
        return unknown
    if not sought:
        return value + new
    if _hides(source.text, sought) and (len(sought) > 1 or NUMBER in source.text):
        # A match may lie partly in the unknown text.
        if not WORD.fullmatch(sought):
            return doubt(value) or value
        pieces = [source.cut(*piece.span()) for piece in re.finditer(r"\s+|\S+", source.text, re.ASCII)]
        source = Source(Value.join(doubt(p) or p if _hides(mask(p), sought) else p for p in pieces))
    fragments: list[Fragment] = []
    done = 0
    while (found := source.text.find(sought, done)) >= 0:
        fragments += source.cut(done, found).fragments + new.fragments
        done = found + len(sought)
    return Value(tuple(fragments)) + source.cut(done)


def patsubst(old: Value, new: Value, value: Value) -> Value:
    pattern, replacement = Pattern.parse(old), Pattern.parse(new)
    if unknown := doubt(old):
        return unknown
    if pattern.after is None:
        return _replace_whole_words(pattern.prefix, replacement.fill(Value.of("%")), value)

    def change(word: Value, text: str) -> Value | None:
        stem = pattern.stem(text)
        if stem is None:
            return word
        keeps_its_space = replacement.after is not None or replacement.prefix
        return replacement.fill(word.slice(*stem)) if keeps_its_space else None

    return _each_word(value, change, mask(old))


def _replace_whole_words(sought: str, new: Value, value: Value) -> Value:
    source = Source(value)
    if _hides(source.text, sought):
        return doubt(value) or value
    if not sought:
        return value + new if not source.text or source.text[-1] in SPACE else value
    fragments: list[Fragment] = []
    done = 0
    for match in re.finditer(re.escape(sought), source.text):
        start, end = match.span()
        if source.text[max(start - 1, 0) : start] in SPACE and source.text[end : end + 1] in SPACE:
            fragments += source.cut(done, start).fragments + new.fragments
            done = end
    return Value(tuple(fragments)) + source.cut(done)


def substitution_reference(old: Value, new: Value, value: Value) -> Value:
    """$(name:old=new)"""
    pattern = Pattern.parse(old)
    if pattern.after is None:
        return patsubst(Value.of("%") + pattern.before, Value.of("%") + new, value)
    return patsubst(old, new, value)


def _filter(wanted: Value, value: Value, keep: bool) -> Value:
    patterns = [Pattern.parse(word) for word in words(wanted) if not word.first_unknown]
    literals = {pattern.prefix for pattern in patterns if pattern.after is None}
    wild = [pattern for pattern in patterns if pattern.after is not None]
    unknown_pattern = doubt(wanted)

    def change(word: Value, text: str) -> Value | None:
        if text in literals or any(pattern.stem(text) for pattern in wild):
            return word if keep else None
        if NUMBER in text and any(_digits_could_match(pattern, text) for pattern in patterns):
            return doubt(word)
        return unknown_pattern or (None if keep else word)

    return _each_word(value, change)


def _digits_could_match(pattern: Pattern, text: str) -> bool:
    shape = pattern.prefix + ("" if pattern.after is None else HOLE + pattern.suffix)
    return _hides(text, shape) and could_be(shape, text)


def findstring(sought: Value, value: Value) -> Value:
    text = mask(value)
    if unknown := doubt(sought):
        return unknown if text else EMPTY
    if mask(sought) in text:
        return sought
    return (_hides(text, mask(sought)) and doubt(value)) or EMPTY


def sort(value: Value) -> Value:
    unique = {mask(word): word for word in reversed(words(value))}
    return doubt(value) or join_words(unique[text] for text in sorted(unique))


def _index(value: Value) -> int | None:
    text = mask(value).strip(SPACE)
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def wordlist(first: Value, last: Value, value: Value) -> Value:
    start, end, source = _index(first), _index(last), Source(value)
    if not start or end is None:
        return doubt(first, last) or Value.unknown("make refuses this as a word's number", first.span)
    found = list(WORD.finditer(source.text))[:end]
    if any(HOLE in match[0] for match in found):
        return doubt(value) or value
    return source.cut(found[start - 1].start(), found[-1].end()) if len(found) >= start else EMPTY


def count_words(value: Value) -> Value:
    text = mask(value)
    return (HOLE in text and doubt(value)) or computed(str(len(WORD.findall(text))), value.span)


def _word_at(position: int, value: Value) -> Value:
    source = Source(value)
    found = list(WORD.finditer(source.text))
    if not found:
        return EMPTY
    word = source.cut(*found[position].span())
    return (HOLE in found[position][0] and doubt(word)) or word


def _dot(text: str) -> int:
    """Where a file name's suffix begins; its length if it has none."""
    dot = text.rfind(".")
    return dot if dot > text.rfind("/") else len(text)


def _directory(word: Value, text: str) -> Value:
    return word.slice(0, text.rfind("/") + 1) if "/" in text else computed("./", word.span)


def _add(prefix: Value, suffix: Value, value: Value) -> Value:
    # Only a word that may be no word at all loses what is added to it.
    return join_words(prefix + w + suffix if mask(w).strip(HOLE) else w for w in words(value))


def join(left: Value, right: Value) -> Value:
    pairs = zip_longest(words(left), words(right), fillvalue=EMPTY)
    return doubt(left, right) or join_words(one + other for one, other in pairs)


def normal_path(word: Value, text: str) -> Value:
    normal = posixpath.normpath("/" + text.lstrip("/"))
    return word if normal == text else doubt(word) or computed(normal, word.span)


# Each function, with how many arguments it takes. Commas after the last one are text.
TEXT_FUNCTIONS: dict[str, tuple[int, Callable[..., Value]]] = {
    "subst": (3, subst),
    "patsubst": (3, patsubst),
    "strip": (1, lambda value: join_words(words(value))),
    "findstring": (2, findstring),
    "filter": (2, lambda wanted, value: _filter(wanted, value, keep=True)),
    "filter-out": (2, lambda wanted, value: _filter(wanted, value, keep=False)),
    "sort": (1, sort),
    "word": (2, lambda index, value: wordlist(index, index, value)),
    "wordlist": (3, wordlist),
    "words": (1, count_words),
    "firstword": (1, lambda value: _word_at(0, value)),
    "lastword": (1, lambda value: _word_at(-1, value)),
    "dir": (1, lambda value: _each_word(value, _directory)),
    "notdir": (1, lambda value: _each_word(value, lambda word, text: word.slice(text.rfind("/") + 1))),
    "suffix": (1, lambda value: _each_word(value, lambda w, t: w.slice(_dot(t)) if t[_dot(t) :] else None)),
    "basename": (1, lambda value: _each_word(value, lambda word, text: word.slice(0, _dot(text)))),
    "addprefix": (2, lambda prefix, value: _add(prefix, EMPTY, value)),
    "addsuffix": (2, lambda suffix, value: _add(EMPTY, suffix, value)),
    "join": (2, join),
}
