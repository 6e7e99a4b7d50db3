import re
from dataclasses import fields
from pathlib import Path

from blocks.catalogue import CATALOGUE, definitions
from blocks.contract import Contract
from blocks.exact import EXACT
from blocks.model import BlockType
from blocks.reference import reference
from blocks.statements import STATEMENTS
from codegen.emit.writer import EMITTERS
from tests.codegen.build import CONTRACT, QUEUE

ROOT = Path(__file__).parents[2]


def options(type, contract=CONTRACT, queue=QUEUE):
    (definition,) = (each for each in definitions(contract, queue) if each["type"] == type)
    return [value for _, value in definition["args0"][0]["options"]]


def test_every_block_that_is_not_part_of_another_has_an_emit_function():
    parts = {"usher_argument", "usher_go_on"} | {
        name for name, block in CATALOGUE.items() if block.top
    }
    assert EMITTERS.keys() == CATALOGUE.keys() - parts


def test_our_blocks_are_named_only_in_the_catalogue_and_where_they_are_written_or_read():
    """The blocks of the language itself are known by name, as Blockly's own are."""
    named = [e.type for e in CATALOGUE.values() if e.message and e not in (*EXACT, *STATEMENTS)]
    ours = re.compile(rf"\b({'|'.join(named)})\b")
    sources = [
        path
        for package in ("codegen", "handlers", "tickets", "backend")
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".js", ".html", ".css") and "vendor" not in path.parts
    ]
    naming = [
        (path.relative_to(ROOT).as_posix(), line)
        for path in sources
        for line in path.read_text(encoding="utf-8").splitlines()
        if ours.search(line)
    ]
    assert naming
    spelling = ("codegen/spellings.py", "codegen/convert/")
    strays = [
        (path, line)
        for path, line in naming
        if not line.startswith("@emits(") and not path.startswith(spelling)
    ]
    assert strays == [], "Ask for a trait of the block: see blocks/model.py."


def test_traits_and_wordings_name_parts_that_the_block_has():
    for each in CATALOGUE.values():
        named = {*re.findall(r"\{(\w+)\}", each.wording), each.passes_on} - {""}
        assert named <= {part.name for part in each.parts}, each.type


def test_the_manual_lists_every_trait():
    page = (ROOT / "docs/compiler.md").read_text(encoding="utf-8").partition("### Traits")[2]
    others = {"type", "label", "category", "parts", "items", "output_when", "message", "help"}
    traits = {each.name for each in fields(BlockType)} - others
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.M)) == traits


def test_each_face_shows_each_part_once_and_has_a_tooltip():
    for each in definitions(CONTRACT, QUEUE):
        shown = sorted(map(int, re.findall(r"%(\d)", each["message0"])))
        assert shown == list(range(1, len(each["args0"]) + 1)), each["type"]
        assert each["tooltip"]


def test_dropdowns_offer_only_what_the_queue_may_use():
    assert options("usher_attempt") == ["send", "weigh", "note"]
    assert options("usher_attempt", queue="parcel:SENT") == ["close"]
    assert options("usher_handler") == ["parcel:HELD", "parcel:SENT"]
    assert options("usher_refused_with") == ["no_courier", "no_scales", "too_heavy"]
    assert "parcel.value" in options("usher_context")


def test_no_dropdown_is_empty_since_blockly_would_refuse_it():
    assert options("usher_attempt", Contract()) == [""]


def test_the_block_reference_is_current_and_whole():
    page = (ROOT / "docs/blocks.md").read_text(encoding="utf-8")
    assert page == reference(), "Run: python -m blocks.reference > docs/blocks.md"
    assert set(re.findall(r"^(?:\|.*){3}\| `(\w+)` \|$", page, re.M)) == CATALOGUE.keys()
