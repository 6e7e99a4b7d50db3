"""The author's own functions: their definitions, and calls of them."""

import ast
import builtins

from codegen.convert.rewriting import has_effects, placed
from codegen.convert.rules.variables import undefined
from codegen.convert.scopes import Definition, Names, Scope, within
from codegen.convert.source import Source, Tier, reads
from codegen.diagnostics import quoted
from codegen.names import RESERVED
from codegen.tree import DECLARE, Node, walk


def note_values(scopes: list[Scope], names: Names) -> None:
    """Finds the functions that give a value, and how their values are used."""
    for scope in scopes:
        unused, unpacked = set(), set()
        for syntax in within(scope.statements):
            match syntax:
                case ast.Return(ast.expr()) if scope.definition:
                    names.valued.add(scope.definition.name)
                case ast.Expr(ast.Await(call) | call):
                    unused.add(call)
                case ast.Assign([ast.Tuple() | ast.List()], ast.Await(call) | call):
                    unpacked.add(call)
                case ast.Call(ast.Name(name)) if syntax not in unused:
                    names.valued.add(name)
                    if syntax not in unpacked:
                        names.used_whole.add(name)


def _inputs(definition: Definition) -> list[ast.arg]:
    return [*definition.args.posonlyargs, *definition.args.args, *definition.args.kwonlyargs]


def _parameters(definition: Definition, source: Source) -> tuple[str, ...]:
    """In blocks every function has the ticket, so it is not passed."""
    return tuple(e.arg for e in _inputs(definition) if e.arg != "ticket" or source.queue is None)


def _defaults(definition: Definition) -> dict[str, ast.expr]:
    inputs = definition.args
    positional = reversed([*inputs.posonlyargs, *inputs.args])
    pairs = [
        *zip(positional, reversed(inputs.defaults), strict=False),
        *zip(inputs.kwonlyargs, inputs.kw_defaults, strict=True),
    ]
    return {each.arg: value for each, value in pairs if value}


def read_function(at: Definition, source: Source) -> Node:
    _check_definition(at, source)
    scope, parameters = source.names.scope, _parameters(at, source)
    valued = at.name in source.names.valued
    stack = source.stack(at.body)
    for node in walk(stack):
        _shorten_return(node, valued, source)
    result = None
    if (
        stack
        and stack[-1].type == "usher_return"
        and stack[-1].values
        and not source.comments.on(source.origins[stack[-1]].lineno)
    ):
        result = stack.pop().values["VALUE"]
    elif at.name in source.names.used_whole and not source.is_generated and _goes_on(at.body):
        result = source.block(at, "logic_null")  # In blocks, leaving this out is a mistake.
    declarations = [
        source.block(place, DECLARE, OWN=name)
        for name, place in scope.variables.items()
        if isinstance(place, ast.Name) and name != "_"
    ]
    type = "procedures_defreturn" if valued else "procedures_defnoreturn"
    node = source.block(at, type, NAME=at.name, STACK=[*declarations, *stack], RETURN=result)
    node.parameters = parameters
    node.comment = (ast.get_docstring(at) or "").strip()
    return node


def _goes_on(statements: list[ast.stmt]) -> bool:
    """Whether Python may get past the last of these statements."""
    match statements:
        case [*_, ast.Return()]:
            return False
        case [*_, ast.If(_, then, otherwise)]:
            return _goes_on(then) or _goes_on(otherwise)
        case [*_, ast.While(ast.Constant(True), body)]:
            return any(isinstance(each, ast.Break) for each in within(body))
    return True


def _shorten_return(node: Node, valued: bool, source: Source) -> None:
    """Makes Blockly's own "if return" of an `if` that only returns. The editor gives that block a
    socket just if its function has a value."""
    if node.type != "controls_if" or node.items != 1 or node.stacks["ELSE"]:
        return
    match node.stacks["DO0"]:
        case [Node(type="usher_return", values=values)] if bool(values) == valued:
            at, test = source.origins[node], node.values.get("IF0")
            assert isinstance(at, ast.If)
            if at.body[0].lineno > at.lineno and source.comments.on(at.body[0].lineno):
                return  # A comment there needs a block of its own.
            short = source.block(at, "procedures_ifreturn", CONDITION=test, **values)
            if not valued:
                del short.sockets["VALUE"]
            node.spec, node.values, node.sockets = short.spec, short.values, short.sockets
            node.stacks, node.items = {}, 0


def _check_definition(at: Definition, source: Source) -> None:
    if at.decorator_list:
        instead = "Delete it, and do its work in the function."
        raise source.refuse(at.decorator_list[0], "Blocks have no decorators.", instead)
    if many := at.args.vararg or at.args.kwarg:
        why = "A function in blocks has a fixed number of inputs."
        raise source.refuse(many, why, "Name each one, or pass a list.")
    if isinstance(at, ast.AsyncFunctionDef) and source.queue is None:
        why = "Only a handler can await a function."
        instead = 'Delete "async". A handler is "async def handle(ticket):", below its QUEUE.'
        raise source.refuse(at, why, instead)
    for value in _defaults(at).values():
        _default(at, value, source)


def _default(definition: Definition, value: ast.expr, source: Source) -> ast.expr:
    """What a call passes for a default, which Python works out once, at the `def`."""
    if isinstance(value, ast.Name):
        scope = source.names.scopes[definition].outer
        home = scope.owner(value.id) if scope else None
        constant = home.constants.get(value.id) if home else None
        changed = value.id in source.names.set_by_functions
        if constant and not changed and (constant.lineno < definition.lineno or home is not scope):
            value = constant
    fixed = ast.Constant | ast.UnaryOp | ast.BinOp | ast.unaryop | ast.operator
    if not all(isinstance(each, fixed) for each in ast.walk(value)):
        raise source.refuse(
            value,
            "A default must be a number, a text, True, False or None, or a constant that is one.",
            'Make it None, and begin the function with "if name is None:".',
        )
    return value


@reads(ast.Expr, tier=Tier.NAMES)
def call_alone(at: ast.Expr, source: Source) -> Node | None:
    match at.value:
        case ast.Await(ast.Call(ast.Name(name))) | ast.Call(ast.Name(name)):
            if not source.names.scope.function(name):
                return None
            node = source.value(at.value)
            if node.output:
                return source.block(at, "usher_discard", VALUE=node)
            source.origins[node] = at
            return node
    return None


@reads(ast.Call, ast.Await, tier=Tier.NAMES)
def call(at: ast.Call | ast.Await, source: Source) -> Node | None:
    inner = at.value if isinstance(at, ast.Await) else at
    if not isinstance(inner, ast.Call) or not isinstance(inner.func, ast.Name):
        return None
    name, scope = inner.func.id, source.names.scope
    shown = quoted(source.names.shown(name))
    if (definition := scope.function(name)) is None:
        if scope.owner(name):
            why = f"{shown} is a variable here, so it cannot be called."
            raise source.refuse(at, why, "Give the variable another name.")
        if name == "handle" and source.queue:
            raise source.refuse(at, "A handler cannot call itself.", "Use a loop, or ticket.defer.")
        if name in RESERVED or hasattr(builtins, name):
            return None
        if scope.is_refused(name):
            return source.block(at, "logic_null")
        raise undefined(inner.func, source)
    if definition not in source.names.scopes:
        return source.block(at, "logic_null")  # Its `def` has been refused.
    if isinstance(definition, ast.AsyncFunctionDef) and inner is at:
        why = f'{shown} is async, so without "await" it does not run.'
        raise source.refuse(at, why, 'Write "await" before it.')
    if isinstance(definition, ast.FunctionDef) and inner is not at:
        raise source.refuse(at, f"{shown} is not async.", 'Delete "await".')
    given = _arguments(inner, definition, source)
    names = _parameters(definition, source)
    values = {f"ARG{n}": source.value(given[each]) for n, each in enumerate(names)}
    type = "procedures_callreturn" if name in source.names.valued else "procedures_callnoreturn"
    node = source.block(at, type, len(names), **values)
    node.fields["NAME"] = name
    return node


def _arguments(at: ast.Call, definition: Definition, source: Source) -> dict[str, ast.expr]:
    """The value that a call gives to each parameter."""
    shown, inputs = source.names.shown, definition.args
    function = quoted(shown(definition.name))
    positional = [each.arg for each in (*inputs.posonlyargs, *inputs.args)]
    named = {shown(each.arg): each.arg for each in (*inputs.args, *inputs.kwonlyargs)}
    if any(type(each) is ast.Starred for each in at.args) or not all(k.arg for k in at.keywords):
        raise source.refuse(at, 'Blocks cannot spread arguments with "*".', "Write each one out.")
    if len(at.args) > len(positional):
        why = f"This gives {function} {len(at.args)} arguments, but it takes {len(positional)}."
        raise source.refuse(at, why, f"See its def on line {definition.lineno}.")
    given = dict(zip(positional, at.args, strict=False))
    for keyword in at.keywords:
        if (name := named.get(keyword.arg or "")) is None:
            suggestion = source.problems.did_you_mean(keyword.arg or "", named)
            why = f"{function} has no parameter {quoted(keyword.arg)}."
            raise source.refuse(keyword, why, suggestion or "Delete it.")
        if given.setdefault(name, keyword.value) is not keyword.value:
            raise source.refuse(keyword, f"{quoted(keyword.arg)} is given twice.", "Delete one.")
    order = [each.arg for each in _inputs(definition)]
    moving = [name for name, value in given.items() if not isinstance(value, ast.Constant)]
    reordered = moving != list(filter(set(moving).__contains__, order))
    if reordered and any(has_effects(each, source) for each in given.values()):
        raise source.refuse(
            at,
            "Blocks work out arguments in the order of the parameters, which could matter here.",
            f"Write them in this order: {', '.join(map(shown, order))}.",
        )
    defaults = _defaults(definition)
    for name in order:
        if name not in given and name not in defaults:
            why = f"This gives {function} no {quoted(shown(name))}."
            raise source.refuse(at, why, "Pass a value for it.")
        if name not in given:
            given[name] = _moved(_default(definition, defaults[name], source), at)
    ticket = given.get("ticket") if source.queue else None
    if ticket and getattr(ticket, "id", "") != "ticket":
        why = 'In a handler, a parameter named "ticket" takes only the ticket.'
        raise source.refuse(ticket, why, "Rename the parameter.")
    return given


def _moved(value: ast.expr, at: ast.Call) -> ast.expr:
    """A copy of a default, placed at the call that passes it."""
    match value:
        case ast.BinOp(left, sign, right):
            value = ast.BinOp(_moved(left, at), sign, _moved(right, at))
        case ast.UnaryOp(sign, operand):
            value = ast.UnaryOp(sign, _moved(operand, at))
        case ast.Constant(constant):
            value = ast.Constant(constant)
    return placed(value, at)
