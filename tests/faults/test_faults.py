import json
import subprocess
import sys

import pytest

from tests.faults.cluster import CHECKOUT
from tests.faults.faults import OF_SERVERS, OF_WORKERS
from tests.support.servers import Postgres, Prosody, Redis
from tests.support.services import installed

ORDERS = 500


@pytest.mark.timeout(480)
def test_every_order_ends_rightly_through_every_fault():
    for server in (Postgres, Prosody, Redis):
        installed(server).close()
    command = [sys.executable, "-m", "tests.faults", "--orders", str(ORDERS)]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as run:
        try:
            output, _ = run.communicate()
        finally:
            run.terminate()  # Not killed, so that it takes its servers down.
    print(output)

    assert run.returncode == 0
    figures = json.loads(output.splitlines()[-1])
    assert figures["orders"] >= ORDERS
    assert len(figures["faults"]) == len(OF_SERVERS + OF_WORKERS)
    assert figures["endings"].keys() == {"cancelled", "completed", "declined", "expired"}
    assert figures["answers"]["stale"] > 0
    assert figures["calls"] == 3 * figures["payments"] > 0
    assert figures["excuses"].keys() >= {"hung", "dropped", "refused"}
    assert figures["neighbours"]["cut_off"] > 0
