import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, sys, threading
from handlers import forking

forking.prepare("not_installed", "colorsys")
assert "colorsys" in sys.modules
together = threading.Barrier(3)
threads = [threading.Thread(target=lambda: (bytes(9999), together.wait())) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="The heaps are glibc's")
@pytest.mark.parametrize(("chosen", "heaps"), [({}, 1), ({"MALLOC_ARENA_MAX": "2"}, 2)])
def test_threads_share_one_heap_unless_the_operator_chose_otherwise(chosen, heaps):
    others = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=others | chosen, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("Arena ") == heaps
