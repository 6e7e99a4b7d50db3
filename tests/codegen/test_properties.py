"""What holds for every workspace, tried on seeded random ones."""

import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import msgspec
import pytest

from blocks.exact import EXACT
from codegen import CompileError, compile_workspace
from handlers.record import Answer, Record
from handlers.runtime import Handler, RunError, load, run_pass, run_program
from handlers.runtime.meter import PASS
from tests.codegen import long
from tests.codegen.build import CONTRACT, QUEUE
from tests.codegen.generator import Generator, damage, objects
from tests.handlers.runtime.passes import Script, inputs
from tests.handlers.runtime.sale import Sale

ROOT = Path(__file__).parents[2]


def generated(count):
    return [Generator(seed, QUEUE if seed % 2 else None).workspace() for seed in range(count)]


def compiled(data):
    with suppress(CompileError):
        return compile_workspace(json.dumps(data), CONTRACT)
    return None


def error_code(result):
    if result.queue is None:
        try:
            run_program(result, len, seed=0, limits=PASS)
        except RunError as error:
            assert error.message.startswith("block "), result.python
            return error.code
        return ""
    port = Script(otherwise=Answer("refused", "too_heavy"))
    record = asyncio.run(run_pass(Handler(result), inputs(), port))
    assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record
    return record.error_code


@pytest.fixture(scope="module")
def workspaces():
    return generated(200)


def test_a_workspace_runs_or_gets_a_diagnostic(workspaces):
    results = list(filter(None, map(compiled, workspaces)))
    assert len(results) > 150
    assert 20 < sum(bool(each.mistakes) for each in results) < len(results)
    for result in results:
        assert error_code(result) != "internal_error", result.python


def test_a_long_process_gets_a_diagnostic_or_runs_pass_after_pass():
    sale, endings = Sale(), Counter()
    for seed in range(100):
        generator = Generator(seed, "sale:OPEN", long.CONTRACT)
        # These take any value, so at random they end most passes in an error before any wait.
        generator.types = [each for each in generator.types if each not in EXACT]
        text = json.dumps(generator.workspace())
        with suppress(CompileError):
            sale.handler, sale.stay_memory = load(text, long.CONTRACT), {}
            for event in ("refused", "reserved", "cancel"):
                record = sale.run()
                assert record.error_code != "internal_error", sale.handler.compiled.python
                endings[record.ending] += 1
                sale.receive(event)
            sale.inbox.clear()
    assert endings["waiting"] and endings["moved"] and endings.total() > 100


def test_a_damaged_workspace_runs_or_gets_a_diagnostic(workspaces):
    results = [compiled(damage(data, Random(seed))) for seed, data in enumerate(workspaces)]
    assert results.count(None) > 100
    for result in filter(None, results):
        assert error_code(result) != "internal_error", result.python


def test_moving_blocks_changing_ids_and_reordering_keys_changes_no_byte(workspaces):
    random = Random(0)
    for data in workspaces[1::2]:
        moved = json.loads(json.dumps(data, sort_keys=True).replace('"id": "', '"id": "other '))
        random.shuffle(moved["blocks"]["blocks"])
        random.shuffle(moved["variables"])
        for each in objects(moved):
            if "type" in each:
                each.update(x=random.random() * 900, y=random.random() * 900, collapsed=True)
        if before := compiled(data):
            assert compiled(moved).python == before.python


def digests():
    return [result and result.digest for result in map(compiled, generated(30))]


def test_the_output_is_the_same_under_any_hash_seed_or_locale():
    script = f"from {__name__} import digests; print(digests())"
    env = {**os.environ, "PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-X", "utf8=0", "-c", script]
    assert subprocess.check_output(command, env=env, cwd=ROOT, text=True) == f"{digests()}\n"


def test_the_output_passes_ruff(workspaces, tmp_path):
    for n, result in enumerate(filter(None, map(compiled, workspaces))):
        (tmp_path / f"workspace_{n}.py").write_text(result.python, encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--output-format=concise",
        "--no-cache",
        tmp_path,
    ]
    done = subprocess.run(
        [*command, "--config", "pyproject.toml"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
