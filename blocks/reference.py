"""The manual's block reference: `python -m blocks.reference > docs/blocks.md`."""

import re
from collections.abc import Iterator

from blocks.model import KIND_WORDS, BlockType, Choice, Part, Pick, Stack, Value
from blocks.toolbox import categories

_INTRODUCTION = """\
# Block reference

<!-- Made from the catalogue by `python -m blocks.reference`. -->

In a face, **[bold]** is a dropdown or a field, *(italic)* is a socket for a value, and … holds
other blocks. Dropdowns offer only what the handler's status may use. "Type" is the block's name in
a workspace file. [Long processes](long-processes.md) has the full rules for waits, memory, calls
and children, and [blocks for tasks](task-blocks.md) has those for people.

From Logic on, the blocks are Blockly's own, and the editor shows Blockly's help for them.
[The compiler](compiler.md) lists where their results differ from Blockly's generator.
"""


def reference() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION.rstrip()
    for name, blocks in categories().items():
        third = "Does" if blocks[0].message else "Options"
        yield f"\n## {name}\n\n| Block | Gives | {third} | Type |\n|---|---|---|---|"
        for block in blocks:
            about = block.help or "; ".join(_options(p) for p in block.parts if type(p) is Choice)
            yield f"| {_face(block)} | {_gives(block)} | {about} | `{block.type}` |"
        for block in blocks:
            for part in block.parts:
                if isinstance(part, Choice) and part.words:
                    yield f'\n| In "{block.label}" | Stored as |\n|---|---|'
                    yield from (f"| {words} | `{name}` |" for name, words in part.labels.items())


def _face(block: BlockType) -> str:
    face = re.sub(r"%(\d)", lambda place: _part(block.parts[int(place[1]) - 1]), block.message)
    return " ".join(face.split()) or block.label


def _part(part: Part) -> str:
    match part:
        case Stack():
            return "…"
        case Value():
            return f"*({' or '.join(KIND_WORDS[kind] for kind in part.accepts) or 'any value'})*"
        case Choice():
            return f"**[{_options(part)}]**"
        case Pick():
            return f"**[{part.name.lower()} ▾]**"
    return f"**[{part.name.lower()}]**"


def _options(choice: Choice) -> str:
    if choice.words:
        return f"{choice.words[0]} ▾"
    return ", ".join(option.lower().replace("_", " ") for option in choice.options)


def _gives(block: BlockType) -> str:
    kinds = dict.fromkeys(filter(None, (block.output, *block.output_when.values())))
    return ", or ".join(KIND_WORDS[kind] for kind in kinds)


if __name__ == "__main__":
    print(reference(), end="")
