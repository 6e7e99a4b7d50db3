"""Sets the wall clock of a worker's processes, which have this folder on their PYTHONPATH.

The offset is read from a file at the start, and again at each SIGURG, which a process that has
yet to get here ignores. libfaketime 0.9.10 would break `time.sleep`.
"""

import os
import signal
import time
from pathlib import Path

import time_machine

_travels = []


def _set_clock(*_):
    if _travels:
        _travels.pop().stop()
    if offset := float(Path(os.environ["FAULTS_CLOCK"]).read_text()):
        _travels.append(time_machine.travel(time.time() + offset))
        _travels[0].start()


signal.signal(signal.SIGURG, _set_clock)
_set_clock()
