"""What the processes use: processor time, memory and PostgreSQL's log."""

import contextlib
import signal
import subprocess
import time
from collections import Counter

import psutil

from tests.bench import data


class Meter:
    """Adds up what is used between each start and the next stop."""

    def __init__(self, contender):
        [(backend,)] = data.run("SELECT pg_backend_pid()")
        self._roots = {
            "all": [psutil.Process()],
            "web": _own(contender, "web"),
            "worker": _own(contender, "worker"),
            "postgres": [psutil.Process(backend).parent()],
        }
        self.used = Counter()
        """Processor seconds by the kind of process, and `wal` in bytes."""

    def start(self):
        self.used.subtract(self._read())

    def stop(self):
        self.used.update(self._read())

    def _read(self):
        [(wal,)] = data.run("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint")
        return {"wal": wal} | {name: _seconds(roots) for name, roots in self._roots.items()}


def megabytes(contender):
    """The proportional set size of its own processes."""
    return sum(each.memory_full_info().pss for each in _trees(_own(contender))) / 1e6


def idle_percent(contender, seconds):
    """Of one core, for its own processes."""
    time.sleep(min(2, seconds))
    before = _seconds(_own(contender))
    time.sleep(seconds)
    return 100 * (_seconds(_own(contender)) - before) / seconds


@contextlib.contextmanager
def profiled(contender, prefix):
    """Have py-spy write the stacks of each kind of process to PREFIX-KIND.txt, folded."""
    record = ["py-spy", "record", "--subprocesses", "--nonblocking", "--gil", "--format=raw"]
    spies = [
        subprocess.Popen([*record, f"--pid={pid}", f"--output={prefix}-{name}.txt"])
        for name, pid in contender.supervisor.pids().items()
    ]
    try:
        yield
    finally:
        for spy in spies:
            spy.send_signal(signal.SIGINT)
        failed = [spy for spy in spies if spy.wait()]
    if failed:
        raise SystemExit("py-spy recorded no profile. The processes' log says why.")


def _seconds(roots):
    total = 0
    for each in _trees(roots):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])  # With that of its children that have ended.
    return total


def _own(contender, kind=""):
    pids = contender.supervisor.pids()
    return [psutil.Process(pid) for name, pid in pids.items() if name.startswith(kind)]


def _trees(roots):
    return [each for root in roots for each in (root, *root.children(recursive=True))]
