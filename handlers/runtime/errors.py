"""What goes wrong while blocks run, in an author's words."""

import re

_KINDS = {
    "NoneType": "null",
    "bool": "true or false",
    "datetime": "a date",
    "datetime.datetime": "a date",
    "dict": "a JSON object",
    "float": "a number",
    "int": "a number",
    "list": "a list",
    "Money": "money",
    "str": "text",
}
_TYPE_NAMES = re.compile(rf"\b({'|'.join(_KINDS)})\b")
_NOT_WHOLE = re.compile(r"indices must be integers.*float|'float' object cannot be interpreted")


class RunError(Exception):
    """An error that stops a pass or a program.

    `code` names the kind of error, and holds no ticket's data. `block` is the id of the block at
    which it happened, once that is known.
    """

    def __init__(self, code: str, message: str, block: str = "") -> None:
        super().__init__(code, message, block)
        self.code = code
        self.message = message
        self.block = block

    def __str__(self) -> str:
        return self.message


def kind_of(value: object) -> str:
    return _KINDS.get(type(value).__name__, "another kind of value")


def wrong_type(wanted: str, value: object) -> RunError:
    return RunError("wrong_type", f"It needs {wanted}, but got {kind_of(value)}.")


def explain(error: Exception) -> RunError:
    """Any exception from generated Python, as an error that an author can understand."""
    match error:
        case RunError():
            return error
        case ZeroDivisionError():
            return RunError("division_by_zero", "It divides by zero.")
        case IndexError() | KeyError():
            return RunError("bad_position", "There is nothing at that position.")
        case NameError():
            name = re.search(r"'(\w+)'", str(error))
            return RunError(
                "bad_value", f'The variable "{name[1] if name else "?"}" has no value yet.'
            )
        case OverflowError():
            return RunError("too_large", "A number is too large.")
        case RecursionError():
            return RunError("too_deep", "Calls or lists are nested too deeply.")
        case MemoryError():
            return RunError("too_large", "It ran out of memory.")
        case TypeError() if _NOT_WHOLE.search(str(error)):
            return RunError("wrong_type", "It needs a whole number, with no decimal point.")
        case TypeError() | AttributeError():
            kinds = dict.fromkeys(_KINDS[name] for name in _TYPE_NAMES.findall(str(error)))
            what = " and ".join(kinds) or "this kind of value"
            advice = " Is a variable not set yet?" if "null" in kinds else ""
            return RunError("wrong_type", f"It cannot work with {what}.{advice}")
        case ValueError() if "math domain" in str(error) or "expected a" in str(error):
            return RunError("bad_value", "It has no real value for this number.")
        case ValueError() if "float NaN" in str(error):
            return RunError("bad_value", "Its number is undefined, as infinity minus infinity is.")
        case ValueError() if str(error).endswith(("not in list", "substring not found")):
            return RunError("bad_value", "What it looks for is not there.")
        case ValueError():
            return RunError("bad_value", f"It cannot work with this value: {error}.")
    return RunError("internal_error", f"{type(error).__name__}: {error}")
