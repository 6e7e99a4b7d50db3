"""What Python's statements need and Blockly's own blocks lack."""

from blocks.exact import CATEGORY, UPDATES
from blocks.model import BlockType, Choice, Stack, Value, Variable

_SIGNS = {sign[:-1]: words for sign, words in UPDATES.items() if sign != "="}

STATEMENTS = (
    BlockType(
        "usher_return",
        "return",
        CATEGORY,
        (Value("VALUE", optional=True),),
        message="return %1",
        wording="return[ {VALUE}]",
        help="Leaves the function, with this value if there is one. In the handler itself it takes "
        "no value, and ends the pass as reaching the last block does.",
    ),
    BlockType(
        "usher_count",
        "count up to",
        CATEGORY,
        (
            Variable("VAR"),
            Value("FROM", ("number",), optional=True),
            Value("TO", ("number",), required=True),
            Value("BY", ("number",), optional=True),
            Stack("DO"),
        ),
        loop=True,
        message="count with %1 from %2 stopping before %3 by %4 %5",
        wording="count with {VAR}[ from {FROM}] stopping before {TO}[ by {BY}]",
        help="Counts in whole numbers, from 0 and by 1 unless told otherwise. It counts down only "
        "by a negative step, and has no rounds if it starts at or past its end.",
    ),
    BlockType(
        "usher_update",
        "update",
        CATEGORY,
        (
            Variable("VAR"),
            Choice("OP", tuple(_SIGNS), tuple(_SIGNS.values())),
            Value("VALUE", required=True),
        ),
        message="variable %1 %2 %3",
        wording="variable {VAR}: {OP} {VALUE}",
        help="Changes a variable by Python's operator: increasing also joins texts or lists. A "
        "list is changed in place, so every variable that holds it sees the change.",
    ),
    BlockType(
        "usher_exactly",
        "exactly so many items",
        CATEGORY,
        (Value("VALUE", required=True), Value("COUNT", ("number",), required=True)),
        output="list",
        message="%1 as a list of exactly %2 items",
        help="A copy of a list, or the letters of a text. Another number of items is an error.",
    ),
    BlockType(
        "usher_declare",
        "own variable",
        CATEGORY,
        (Variable("OWN"),),
        message="own variable %1",
        help="In a function, gives each call a variable of its own, which nothing outside sees. "
        "There or outside functions, reading the variable before it is set is an error, not null.",
    ),
    BlockType(
        "usher_write",
        "print on the same line",
        CATEGORY,
        (Value("TEXT", required=True),),
        message="print %1 without ending the line",
        wording="log {TEXT}",
        help="In a plain program, what is printed next follows on the same line. A pass's log has "
        "only whole lines, so in a handler this is the same as print.",
    ),
    BlockType(
        "usher_discard",
        "work out",
        CATEGORY,
        (Value("VALUE", required=True),),
        message="work out %1",
        wording="work out {VALUE}",
        help="Works out a value, such as a function's, and does not use it.",
    ),
)
