"""From a file to Python's syntax tree. The Python is never run."""

import ast
import warnings
from importlib.util import decode_source

from codegen.diagnostics import CompileError, Diagnostic, refuse


def python_text(data: bytes) -> str:
    """The text of a Python file, in the encoding that Python would read it in."""
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError) as error:
        raise refuse(f"Python cannot read the file: {error}.", "Save it as UTF-8.") from None


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except SyntaxError as error:
            message = f"This is not valid Python: {error.msg}."
            line, column = error.lineno or 1, max(0, (error.offset or 1) - 1)
            raise CompileError([Diagnostic("error", message, line=line, column=column)]) from None
