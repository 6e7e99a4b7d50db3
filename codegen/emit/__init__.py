"""From the checked tree to Python. Importing a module of emit functions registers them."""

from codegen.emit import calendars, control, handler, lists, maths, process, tasks, text
from codegen.emit.module import emit

__all__ = ["calendars", "control", "emit", "handler", "lists", "maths", "process", "tasks", "text"]
