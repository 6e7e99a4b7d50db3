"""From a file to Python's syntax tree. The Python is never run."""

import ast
import re
import warnings
from importlib.util import decode_source

from codegen.convert.bounds import (
    TOO_DEEP,
    TOO_LONG,
    check_text,
    check_tree,
    deepest_line,
    too_large,
)
from codegen.diagnostics import CompileError, printable, refuse
from codegen.limits import MAX_BYTES

_UNREADABLE = re.compile("[\0\ud800-\udfff]")
_CONFLICT = re.compile(r"\s*(<{7}|={7}|>{7})")
_CAUSES = {
    r"^\s*(```|~~~)": "Remove the Markdown fence around it.",
    r"^\s*>>>": "Remove the >>> prompts.",
    r"^\s*(//|/\*)": "Begin a comment with #.",
    r"[\u2018-\u201f\u00ab\u00bb]": 'Use straight quotes, as in "text", in place of curly ones.',
    r"[\u00a0\u2000-\u200b\u202f\u3000\ufeff]": "Type the spaces of this line again.",
    r"[\u2010-\u2015\u2212]": "Use the plain - for a minus.",
}


def python_text(data: bytes) -> str:
    """The text of a Python file, in the encoding that Python would read it in."""
    if len(data) > MAX_BYTES:
        raise too_large()
    try:
        return decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        message = f"Python cannot read the file: {printable(str(error))}."
        raise refuse(message, "Save it as UTF-8.", line=data.count(b"\n", 0, start) + 1) from None


def plain_text(text: str) -> str:
    """Pasted text, with the line ends that a file's would have."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> ast.Module:
    check_text(text)
    if found := _UNREADABLE.search(text):
        raise refuse(
            f"Python cannot read the character {printable(found[0])}.",
            "Remove it, and save the file as UTF-8.",
            line=text.count("\n", 0, found.start()) + 1,
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            module = ast.parse(text)
            check_tree(module)
            # Only this finds such errors as a repeated argument. The code is thrown away.
            compile(text, "", "exec", dont_inherit=True)
        except SyntaxError as error:
            raise _invalid(error, text) from None
        except (RecursionError, MemoryError):
            raise refuse(*TOO_DEEP, line=deepest_line(text)) from None
    return module


def _invalid(error: SyntaxError, text: str) -> CompileError:
    lines = text.split("\n")
    line = min(max(1, error.lineno or 1), len(lines))
    column = min(max(0, (error.offset or 1) - 1), len(lines[line - 1]))
    if "integer string conversion" in error.msg:
        return refuse(*TOO_LONG, line=line, column=column)
    if error.msg.startswith("too many"):
        return refuse(*TOO_DEEP, line=line, column=column)
    if _CONFLICT.match(lines[line - 1]):
        keep = "Keep the lines that you want, and delete the marks."
        return refuse("This marks a conflict between two changes.", keep, line=line, column=0)
    advice = ""
    if "'await' outside" in error.msg:
        advice = "Put it in an async def, such as async def handle(ticket)."
    elif isinstance(error, TabError):
        advice = "Indent with spaces alone."
    elif error.msg.startswith("invalid"):
        advice = next(
            (say for sign, say in _CAUSES.items() if re.search(sign, lines[line - 1])), ""
        )
    message = f"This is not valid Python: {printable(error.msg[:200])}"
    return refuse(
        message if message[-1] in ".?" else f"{message}.", advice, line=line, column=column
    )
