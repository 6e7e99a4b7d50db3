"""Refuses the uses of names that Python allows and blocks cannot mirror.

Blocks have one set of functions, which exist from the start, and one set of shared variables,
which last for a pass.
"""

import ast

from codegen.convert.heading import IMPORTED
from codegen.convert.scopes import Definition, Scope, within
from codegen.convert.source import Source
from codegen.diagnostics import quoted


def check_bindings(scope: Scope, source: Source) -> None:
    if scope.definition not in source.names.scopes:
        _check_functions(scope, source)
        _check_order(scope, source)
    _check_shared(scope, source)
    if source.queue is None:
        _check_imported(scope, source)
    else:
        _check_handler(scope, source)


def _check_functions(scope: Scope, source: Source) -> None:
    """A function's name stands for nothing else."""
    shown = source.names.shown
    for each in scope.statements:
        if not isinstance(each, Definition) or each is source.names.main.definition:
            continue
        other = scope.variables.get(each.name)
        if other or scope.functions.get(each.name) is not each:
            why = f"{quoted(shown(each.name))} is the name of two things."
            later = other if other and other.lineno > each.lineno else each
            raise source.refuse(later, why, "Rename one of them.")
    if scope.outer:
        for name, place in (*scope.variables.items(), *scope.functions.items()):
            if scope.outer.owner(name):
                why = f"{quoted(shown(name))} is a name both in handle and beside it."
                raise source.refuse(place, why, "Rename one of them.")


def _check_order(scope: Scope, source: Source) -> None:
    """No statement can call a function, even through others, whose `def` is below it."""
    if not scope.functions:
        return
    reached: set[Definition] = set()
    for statement in scope.statements:
        pending = [(scope, each) for each in within([statement]) if isinstance(each, ast.Name)]
        for user, use in pending:
            function = user.function(use.id)
            if function is None or function in reached or function not in source.names.scopes:
                continue
            if function.name in scope.functions and function.lineno > statement.lineno:
                raise source.refuse(
                    use if user is scope else statement,
                    f"This needs {quoted(source.names.shown(use.id))} before it is defined.",
                    f"Move the def on line {function.lineno} above this line.",
                )
            reached.add(function)
            inner = source.names.scopes[function]
            pending += ((inner, each) for each in inner.uses)


def _check_shared(scope: Scope, source: Source) -> None:
    """`global` and `nonlocal` name the variables that blocks share."""
    main = source.names.main
    for name, statement in scope.shared.items():
        if isinstance(statement, ast.Global) and main.outer:
            raise source.refuse(
                statement,
                "A handler has no global variables: nothing in it lasts from pass to pass.",
                "Keep a value with ticket.remember. To share one within a pass, define the "
                'function in handle, and write "nonlocal".',
            )
        if main.function(name):
            why = f"{quoted(source.names.shown(name))} is the name of two things."
            raise source.refuse(statement, why, "Rename one of them.")


def _check_imported(scope: Scope, source: Source) -> None:
    """A program fails in Python without its imports. A handler is given them."""
    for use in scope.uses:
        line = source.names.main.others.get(use.id)
        is_missing = line is None or (line > use.lineno and not scope.outer)
        if use.id in IMPORTED and is_missing:
            why = f"{quoted(use.id)} is not imported."
            raise source.refuse(use, why, f'Write "{IMPORTED[use.id]}" at the top.')


def _check_handler(scope: Scope, source: Source) -> None:
    for use in scope.uses:
        if use.id == "ticket" and isinstance(use.ctx, ast.Store):
            raise source.refuse(use, '"ticket" is the pass, and cannot be set.', "Rename this.")
        if use.id == "ticket" and not scope.owner("ticket"):
            raise source.refuse(
                use,
                'There is no "ticket" here.',
                "Move this into handle, or give the function a parameter named ticket.",
            )
        if use.id == "random" and not scope.outer:
            why = "This would be drawn again on each pass."
            raise source.refuse(use, why, "Move it into handle.")
