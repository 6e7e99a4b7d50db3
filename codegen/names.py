"""Python names for an author's variables and functions."""

import keyword
import unicodedata
from collections.abc import Iterable

# Listed rather than taken from `builtins`, so that the output is the same on every Python.
_BUILTINS = """abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr
    classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec exit
    filter float format frozenset getattr globals hasattr hash help hex id input int isinstance
    issubclass iter len license list locals map max memoryview min next object oct open ord pow
    print property quit range repr reversed round set setattr slice sorted staticmethod str sum
    super tuple type vars zip"""
_OURS = "Any CallFailed LongPass Money Pass handle math ops random ticket"
# Linters refuse these, since they look like digits.
_AMBIGUOUS = "l I O"
RESERVED = frozenset([*keyword.kwlist, *f"{_BUILTINS} {_OURS} {_AMBIGUOUS}".split()])


def _identifier(name: str, fallback: str) -> str:
    """An author's name as a Python identifier. It never begins with an underscore, since the
    runtime's hooks have such names."""
    folded = unicodedata.normalize("NFKC", name)
    kept = "".join(c if f"a{c}".isidentifier() and c.isprintable() else " " for c in folded)
    word = "_".join(kept.split()).lstrip("_")
    if not word.isidentifier():
        word = f"{fallback}_{word}" if word else fallback
    word = unicodedata.normalize("NFKC", word)
    return f"{word}_" if word in RESERVED else word


def _precedence(wanted: tuple[str, str, str]) -> tuple[bool, bool, str]:
    word, group, name = wanted
    return word != name, group == "function", name


def assign_names(
    variables: Iterable[str], functions: Iterable[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """A distinct Python name for each variable and each function, as two tables.

    The result does not depend on their order. A name that is valid Python already is kept.
    """
    tables: dict[str, dict[str, str]] = {"value": {}, "function": {}}
    wanted = [
        (_identifier(name, group), group, name)
        for group, names in (("value", variables), ("function", functions))
        for name in names
    ]
    spoken_for = {word for word, _, _ in wanted}
    last_number: dict[str, int] = {}
    for word, group, name in sorted(wanted, key=_precedence):
        chosen = word
        if word in last_number:
            while chosen in spoken_for:
                last_number[word] += 1
                chosen = f"{word.rstrip('_')}_{last_number[word]}"
            spoken_for.add(chosen)
        else:
            last_number[word] = 1
        tables[group][name] = chosen
    return tables["value"], tables["function"]
