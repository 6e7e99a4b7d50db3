"""The "once" block, and the lines with which it keeps variables.

The block works out for itself what to keep. So those lines are not converted but compared with
what it would keep, once the whole workspace is known.
"""

import ast
from collections.abc import Collection, Mapping

from codegen.analysis import Analysis
from codegen.convert.rules.ticket.uses import Use, called, entries, text_in
from codegen.convert.source import Refusal, Source, Tier, reads
from codegen.diagnostics import quoted
from codegen.keeping import Keeping
from codegen.names import assign_names
from codegen.tree import CALLS, READS, Node, Workspace

_NAMING = ("VAR", "OWN")
_UNLIKE = 'A "once" keeps each variable that it sets and something outside it reads.'


@reads(ast.If, tier=Tier.TICKET)
def once(at: ast.If, source: Source) -> Node | None:
    if called(at.test) != "ticket.begin_once":
        return None
    node = Use.of(at.test, source).block()
    source.origins[node] = at
    is_ended = called(at.body[-1]) == "ticket.end_once"
    node.stacks["DO"] = source.stack(at.body[:-1] if is_ended else at.body)
    if is_ended:
        source.kept[node] = _kept(at, source)
    return node


def _kept(at: ast.If, source: Source) -> dict[str, str]:
    """The variable that is kept under each name. A group is under its name, with no variable."""
    last = at.body[-1]
    assert isinstance(last, ast.Expr)
    given = Use.of(last.value, source).given.get("variables", ast.Constant(None))
    groups: list[ast.expr] = []
    if called(given) == "ticket.values_of":
        groups, given = [given], ast.Constant(None)
    elif isinstance(given, ast.Dict) and given.keys and given.keys[-1] is None:
        groups = given.values[-1:]
        given = ast.copy_location(ast.Dict(given.keys[:-1], given.values[:-1]), given)
    kept, restoring = {}, []
    for place, name, value in entries(given, "kept variable", source):
        if not isinstance(value, ast.Name):
            raise source.refuse(place, "Only variables can be kept.", "Put the value in one.")
        kept[name] = source.value(value).fields.get("VAR", value.id)
        restoring.append(f"{value.id} = ticket.kept({name!r}, {value.id})")
    for each in groups:
        match each:
            case ast.Call(_, [group], []) if called(each) == "ticket.values_of":
                kept[name := text_in(group, "group", source)] = ""
                restoring.append(f"ticket.restore({name!r})")
            case _:
                raise source.refuse(each, "Only variables can be kept.", "Name each of them.")
    written = {ast.unparse(each): each for each in at.orelse if not isinstance(each, ast.Pass)}
    expected = set(restoring)
    if stray := [each for line, each in written.items() if line not in expected]:
        why = 'The `else` of a "once" only takes back the variables that `end_once` kept.'
        instead = 'Write `x = ticket.kept("x", x)` for each, and move the rest below the `if`.'
        raise source.refuse(stray[0], why, instead)
    if missing := [line for line in restoring if line not in written]:
        why = "Later passes would not get back what is kept here."
        raise source.refuse(last, why, f"Add an `else:` with `{'`, `'.join(missing)}`.")
    return kept


@reads(ast.Expr, tier=Tier.TICKET)
def groups(at: ast.Expr, source: Source) -> list[Node] | None:
    if called(at) != "ticket.group_variables" or source.queue is None:
        return None
    match at.value:
        case ast.Call(_, [ast.Lambda(), renamed, table], []) if source.groups is None:
            try:
                source.groups = at, _texts(renamed), _table(table)
                return []
            except (ValueError, TypeError):
                pass
    raise _stale(at, source)


def _texts(at: ast.expr) -> dict[str, str]:
    texts = dict(ast.literal_eval(at))
    if not all(isinstance(each, str) for each in (*texts, *texts.values())):
        raise TypeError
    return texts


def _table(at: ast.expr) -> dict[str, dict[str, list[str]]]:
    return {
        str(group): {part: list(map(str, names)) for part, names in dict(parts).items()}
        for group, parts in dict(ast.literal_eval(at)).items()
    }


def _stale(at: ast.stmt, source: Source) -> Refusal:
    return source.refuse(
        at,
        'These groups are not the variables that the "once" blocks keep.',
        "Make this change in blocks, or list the variables in each `ticket.end_once({…})`.",
    )


def check_onces(workspace: Workspace, source: Source) -> None:
    """Gives variables the names that they are kept under, and refuses any other keeping than the
    blocks' own."""
    onces = [node for node in workspace.nodes() if node.spec.once]
    if not onces:
        return
    names = _restore_names(workspace, source)
    analysis = Analysis(workspace, source.ticket_type)
    keeping = analysis.keeping
    assert keeping is not None
    python = {name: own for own, name in names.items()}
    if source.groups and source.groups[2] != {g.name: g.table() for g in keeping.all_groups()}:
        raise _stale(source.groups[0], source)
    read = {node.fields["VAR"] for node in workspace.nodes() if node.type in READS}
    for node in onces:
        kept = source.kept.get(node, {})
        written = {names.get(each, each) for each in kept.values() if each}
        if groups := [name for name, each in kept.items() if not each]:
            is_same = bool(source.groups) and groups == [keeping.groups[node].name]
            is_same = is_same and written == set(keeping.parameters(node))
        else:
            is_same = written & read == set(keeping.variables(node))
        if not is_same or node not in source.kept:
            refusal = _unlike(node, keeping, python, source)
            source.problems.errors.append(refusal.diagnostic)
            return


def _unlike(node: Node, keeping: Keeping, python: Mapping[str, str], source: Source) -> Refusal:
    at = source.origins[node]
    pairs = [(quoted(name), python.get(name, name)) for name in keeping.variables(node)]
    listed = ", ".join(f"{name}: {own}" for name, own in pairs)
    instead = "End its body with `ticket.end_once()`, and give it no `else`."
    if pairs:
        lines = ", ".join(f"`{own} = ticket.kept({name}, {own})`" for name, own in pairs)
        instead = (
            f"End its body with `ticket.end_once({{{listed}}})`, and write in `else:` {lines}."
        )
    if node not in source.kept:
        return source.refuse(at, 'This "once" never finishes, so every pass would run it.', instead)
    assert isinstance(at, ast.If)
    return source.refuse(at.body[-1], _UNLIKE, instead)


def _restore_names(workspace: Workspace, source: Source) -> dict[str, str]:
    """Renames `my_total` to "my total" if it is kept so. Tickets that wait have stored that name.
    Returns the new name of each variable that has one."""
    wanted = {own: name for kept in source.kept.values() for name, own in kept.items() if own}
    if source.groups:
        _, renamed, table = source.groups
        named = {n for parts in table.values() for k in ("sets", "hides") for n in parts.get(k, ())}
        owners = {
            group.removeprefix(prefix)
            for group in table
            for prefix in ("function ", "inputs of ")
            if group.startswith(prefix)
        }
        variables, functions = assign_names(named, owners)
        wanted = {own: name for name, own in variables.items()} | renamed | wanted
        _rename_functions(workspace, {own: name for name, own in functions.items()})
    nodes = list(workspace.nodes())
    used = {node.fields[each] for node in nodes for each in _NAMING if each in node.fields}
    used.update(*(node.parameters for node in nodes))
    names = _free(wanted, used)
    for node in nodes:
        for each in _NAMING:
            if (name := node.fields.get(each, "")) in names:
                node.fields[each] = names[name]
        node.parameters = tuple(names.get(each, each) for each in node.parameters)
    return names


def _free(wanted: Mapping[str, str], used: Collection[str]) -> dict[str, str]:
    """The renamings that give no two things one name."""
    taken, names = set(used), {}
    for own, name in wanted.items():
        if own in used and name not in taken:
            names[own] = name
            taken.add(name)
    return names


def _rename_functions(workspace: Workspace, wanted: Mapping[str, str]) -> None:
    names = _free(wanted, workspace.functions)
    for node in workspace.nodes():
        if node.type in CALLS or node.spec.starts == "function":
            node.fields["NAME"] = names.get(node.fields["NAME"], node.fields["NAME"])
    workspace.functions = {each.fields["NAME"]: each for each in workspace.functions.values()}
