import os

from handlers.supervisor import Supervisor
from tests.support.waiting import wait_for


def test_a_child_that_keeps_dying_is_restarted_ever_more_slowly(caplog):
    with Supervisor() as supervisor:
        first = supervisor.start("flaky", ["sh", "-c", "exit 3"]).pid
        assert wait_for(supervisor.check) == ["flaky"]
        assert supervisor.pids()["flaky"] != first
        wait_for(lambda: not supervisor.check() and len(caplog.messages) == 3)
    assert caplog.messages == [
        f"flaky exited with status 3; starting it again in {pause} s" for pause in (0, 0.5, 1)
    ]


def test_a_child_that_will_not_stop_is_killed_with_all_that_it_started():
    reader, writer = os.pipe()
    with Supervisor(grace=0.1) as supervisor, os.fdopen(reader) as pipe:
        script = f"trap '' TERM; sleep 600 & echo up >/dev/fd/{writer}; wait"
        supervisor.start("deaf", ["sh", "-c", script], pass_fds=[writer])
        os.close(writer)
        assert pipe.readline() == "up\n"
        supervisor.stop()
        assert pipe.read() == ""  # The pipe ends only once nobody holds it.
