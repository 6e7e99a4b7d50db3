"""From the checked tree to Python. Importing a module of emit functions registers them."""

from codegen.emit import control, exact, handler, lists, maths, process, statements, text
from codegen.emit.module import emit

__all__ = ["control", "emit", "exact", "handler", "lists", "maths", "process", "statements", "text"]
