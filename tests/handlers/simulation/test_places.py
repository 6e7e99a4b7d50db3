"""Waiting for one of the places in which blocks run."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from handlers.simulation import process
from tests.support.waiting import wait_for


def take():
    with process.a_place():
        return "ran"


def test_a_job_waits_its_turn_in_a_short_line_for_a_short_time(monkeypatch):
    monkeypatch.setattr(process, "_places", threading.BoundedSemaphore(1))
    monkeypatch.setattr(process, "_line", line := threading.BoundedSemaphore(1))
    monkeypatch.setattr(process, "WAIT_SECONDS", 600)
    with ThreadPoolExecutor() as pool, process.a_place():
        waiting = pool.submit(take)
        wait_for(lambda: line._value == 0)
        with pytest.raises(process.SimulationError, match="Too many"):
            take()
    assert waiting.result() == "ran"

    monkeypatch.setattr(process, "WAIT_SECONDS", 0)
    with process.a_place(), pytest.raises(process.SimulationError, match="Too many"):
        take()
