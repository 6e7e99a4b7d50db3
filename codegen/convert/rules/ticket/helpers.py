"""A helper function may take the ticket under any name."""

import ast
from collections.abc import Iterator

from codegen.convert.scopes import Definition


def name_the_ticket(body: list[ast.stmt]) -> None:
    """Renames to `ticket` each parameter that is given it, since the rules know it by that name."""
    tops = [each for each in body if isinstance(each, Definition)]
    nested = [each for top in tops if top.name == "handle" for each in top.body]
    functions = {each.name: each for each in (*tops, *nested) if isinstance(each, Definition)}
    pending, passed = list(tops), dict[str, str]()
    calls: list[ast.Call] = []
    for caller in pending:
        for call in _calls(caller):
            assert isinstance(call.func, ast.Name)
            function = functions.get(call.func.id)
            if function and (name := _parameter(call, function)) and _rename(function, name):
                passed[function.name] = name
                pending.append(function)
            calls.append(call)
    for call in calls:
        for keyword in call.keywords:
            if keyword.arg and keyword.arg == passed.get(getattr(call.func, "id", "")):
                keyword.arg = "ticket"


def _calls(function: Definition) -> Iterator[ast.Call]:
    for each in ast.walk(function):
        if isinstance(each, ast.Call) and isinstance(each.func, ast.Name):
            yield each


def _parameter(call: ast.Call, function: Definition) -> str | None:
    """The parameter to which a call gives the ticket."""
    names = (each.arg for each in (*function.args.posonlyargs, *function.args.args))
    given = [*zip(names, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
    return next((name for name, value in given if getattr(value, "id", "") == "ticket"), None)


def _rename(function: Definition, name: str) -> bool:
    inputs = {each.arg: each for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    if "ticket" in inputs or name not in inputs:
        return False
    inputs[name].arg = "ticket"
    for each in ast.walk(function):
        if isinstance(each, ast.Name) and each.id == name:
            each.id = "ticket"
    return True
