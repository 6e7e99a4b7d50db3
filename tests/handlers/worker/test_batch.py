import asyncio
from datetime import timedelta

import pytest
from msgspec.structs import replace

from blocks.contract import Contract, Field, TicketType
from handlers import runtime, wire
from handlers.record import Record
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from handlers.worker.logs import log_pass
from tests.handlers.worker.support import NOW, QUEUE, RETURN, TYPE, Backend
from tests.support.garbage import kinds_left_in_cycles


@pytest.fixture
def backend():
    return Backend()


@pytest.fixture
def runner(backend):
    return Runner(HandlerApi(lambda *request: backend.transport(*request)), "test")


def run(runner):
    return asyncio.run(runner.run_batch(QUEUE))


def endings(backend):
    return {
        ticket: record.error_code or record.ending for ticket, record in backend.records().items()
    }


def fail(backend, route):
    async def transport(method, path, body):
        answer = backend.answer(path, body)
        if path.startswith(route):
            raise ConnectionResetError
        return answer

    backend.transport = transport


def test_a_batch_takes_one_request_of_each_kind_and_compiles_once(backend, runner):
    backend.decline(*range(150))
    assert [run(runner), run(runner), run(runner)] == [True, False, False]
    assert backend.calls == [
        *("claims", "versions", "actions", "reports"),
        *("claims", "actions", "reports"),
        "claims",
    ]
    assert endings(backend) == dict.fromkeys(range(150), "moved")


def test_a_changed_contract_is_compiled_afresh(backend, runner):
    for backend.contract in ("first", "second", "first"):
        backend.decline(1)
        run(runner)
    assert backend.calls.count("versions") == 2


def test_a_failure_to_compile_against_an_older_contract_is_not_kept(backend, runner):
    backend._versions = lambda body: wire.Version(1, "old", backend.workspace, Contract(()))
    backend.decline(1)
    run(runner)
    del backend._versions
    backend.decline(2)
    run(runner)
    assert endings(backend) == {1: "compile_error", 2: "moved"}


@pytest.mark.parametrize(("said", "label"), [({"number": 2}, "watch v2"), ({}, "watch")])
def test_a_failure_to_compile_names_the_version_as_people_know_it(backend, runner, said, label):
    sent = {"id": 14, "name": "watch", "workspace": backend.workspace, "contract": Contract(())}
    backend._versions = lambda body: sent | said
    backend.decline(1)
    run(runner)
    error = backend.records()[1].error
    assert error.startswith(f"The handler {label} does not compile") and "restart" in error


def test_no_pass_waits_for_a_slow_one(backend, runner):
    async def transport(method, path, body):
        while b"close-declined" in (body or b"") and 1 not in backend.records():
            await asyncio.sleep(0.001)
        return backend.answer(path, body)

    backend.transport = transport
    backend.decline(1, 2)
    backend.refused = {2}
    asyncio.run(asyncio.wait_for(runner.run_batch(QUEUE), 30))
    assert [[each.ticket for each in sent.reports] for sent in backend.reports] == [[1], [2]]


def test_a_lost_answer_is_an_error_with_no_repeat_and_no_close(backend, runner):
    fail(backend, "actions")
    backend.decline(1)
    run(runner)
    assert backend.calls.count("actions") == 1
    assert backend.records()[1].ending == "processing_error"
    assert [step.answer.code for step in backend.records()[1].steps] == ["transport"]


def test_a_failed_report_is_logged_and_not_repeated(backend, runner, caplog):
    fail(backend, "reports")
    backend.decline(1)
    run(runner)
    assert backend.calls.count("reports") == 1
    assert "reporting 1 passes failed" in caplog.text


def test_a_version_that_could_not_be_fetched_is_asked_for_by_the_next_batch(backend, runner):
    fail(backend, "versions")
    backend.decline(1)
    run(runner)
    del backend.transport
    backend.decline(2)
    run(runner)
    assert endings(backend) == {1: "transport", 2: "moved"}


def test_a_workspace_that_does_not_compile_ends_each_pass_in_a_clear_error(backend, runner):
    backend.workspace = '{"blocks": {"blocks": [{"type": "from_the_future", "id": "a"}]}}'
    backend.decline(1, 2)
    run(runner)
    assert endings(backend) == {1: "compile_error", 2: "compile_error"}
    record = backend.records()[1]
    assert "too old" in record.error
    assert "from_the_future" in record.error
    assert (record.due_at, backend.reports[0].digest) == (NOW + timedelta(seconds=30), "")


def test_a_value_from_the_future_stops_only_a_handler_that_uses_it(backend, runner):
    def hand_out(ticket_type):
        contract = Contract((unrelated, ticket_type))
        backend._versions = lambda body: wire.Version(1, "new", backend.workspace, contract)

    span = Field("span", "duration")
    unrelated = TicketType("other", (), context=(span,))
    hand_out(replace(TYPE, settings=tuple(replace(each, type="days") for each in TYPE.settings)))
    backend.decline(1)
    run(runner)
    hand_out(replace(TYPE, context=(*TYPE.context, span)))
    backend.decline(2)
    run(runner)
    assert endings(backend) == {1: "compile_error", 2: "moved"}
    said = backend.records()[1].error
    assert "too old" in said and "'days'" in said
    assert 'the type of "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS" in "service_request"' in said


def test_a_worker_that_is_too_old_suggests_no_other_block(backend, runner):
    backend.workspace = backend.workspace.replace('"usher_reason"', '"usher_reason_2"')
    backend.decline(1)
    run(runner)
    assert "usher_reason_2" in backend.records()[1].error
    assert "Did you mean" not in backend.records()[1].error


def test_large_reports_are_split_and_one_too_large_is_cut_down(backend, runner):
    backend.decline(1, 2, 3, note="x" * (wire.MAX_REQUEST_BYTES // 3))
    backend.decline(4, note="x" * wire.MAX_REQUEST_BYTES)
    run(runner)
    assert len(backend.reports) == 2
    assert endings(backend) == {1: "moved", 2: "moved", 3: "moved", 4: "bad_record"}


def test_one_bad_pass_harms_no_other(backend, runner, monkeypatch):
    real = runtime.run_pass

    async def run_pass(handler, inputs, port):
        match inputs.context["ticket"]["id"]:
            case 1:
                return Record("waiting", reason="half a pair: \ud800")
            case 2:
                return Record("deferred", due_at=NOW.replace(tzinfo=None))
            case 3:
                raise RuntimeError("\ud800")
            case 4:
                answer = await port.act(RETURN, {"what": object()})
                return Record("processing_error", error_code=answer.code)
        return await real(handler, inputs, port)

    monkeypatch.setattr(runtime, "run_pass", run_pass)
    monkeypatch.setattr("handlers.worker.batch.logger.disabled", True)
    backend.decline(1, 2, 3, 4, 5)
    run(runner)
    assert endings(backend) == {
        1: "bad_record",
        2: "bad_record",
        3: "internal",
        4: "bad_arguments",
        5: "moved",
    }


def test_each_pass_is_one_readable_line(backend, runner, caplog):
    caplog.set_level("INFO", "usher.pass")
    backend.decline(7)
    run(runner)
    log_pass(QUEUE, 8, Record("waiting", reason="é\nERROR\u2028\x1b[2J%s"))
    assert caplog.messages == [
        f"{QUEUE} ticket 7: moved; reason return_to_booked; {RETURN} ok -> BOOKED",
        rf"{QUEUE} ticket 8: waiting; reason é\nERROR\u2028\x1b[2J%s",
    ]


def test_a_batch_is_freed_as_it_ends(backend, runner):
    backend.decline(1, 2)
    assert wire.Leased not in kinds_left_in_cycles(lambda: run(runner))
    assert endings(backend) == {1: "moved", 2: "moved"}
