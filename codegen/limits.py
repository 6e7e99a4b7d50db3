"""How large a workspace may be. docs/compiler.md states these."""

MAX_BYTES = 10 * 1024 * 1024
MAX_BLOCKS = 50_000
MAX_ITEMS = 10_000
"""Repeated inputs on one block, such as the items of a list."""
MAX_SOCKETS = 4 * MAX_BLOCKS
"""Sockets that blocks add with their mutators. Empty ones cost Python but no bytes of the file."""
MAX_NAME = 200
"""Characters in a reason, or in the name of a variable or function."""

# The rest keep the Python within what CPython compiles.
MAX_DEPTH = 150
"""Blocks inside blocks, of any kind."""
MAX_INDENTS = 90
MAX_LOOPS = 20
MAX_BRACKETS = 190
MAX_BRANCHES = 300
"""The branches of an `if` and of those around it. To CPython each `elif` is one level deeper."""
