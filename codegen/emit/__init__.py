"""From the checked tree to Python. Importing a module of emit functions registers them."""

from codegen.emit import control, handler, lists, maths, process, text
from codegen.emit.module import emit

__all__ = ["control", "emit", "handler", "lists", "maths", "process", "text"]
