import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.faults import namespaces, sabotage
from tests.faults.run import Run
from tests.support import servers


def parse():
    parser = argparse.ArgumentParser("python -m tests.faults", description="See docs/faults.md.")
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the stories, and the order of the faults")
    add("--orders", type=int, default=1000, help="each fault strikes once for each thousand")
    add("--without", choices=sabotage.PATCHES, help="take this out, so that the run fails")
    add("--namespaces", action="store_true", help="a network for each worker, and partitions")
    add("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.orders < 1:
        parser.error("--orders must be at least 1")
    if options.namespaces and os.geteuid():
        parser.error("--namespaces needs root")
    return options


def run_in_namespaces():
    servers.find_program("ip")
    with namespaces.created() as network:
        again = [sys.executable, "-m", "tests.faults", *sys.argv[1:], "--inside", network.name]
        with subprocess.Popen([*network.enter(), *again], start_new_session=True) as inside:
            try:
                return inside.wait()
            finally:
                inside.terminate()
                inside.wait()


def main():
    options = parse()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit("Stopped."))
    network = options.inside and namespaces.Network(options.inside)
    if network:
        servers.HOST = namespaces.SERVERS
    elif options.namespaces:
        return run_in_namespaces()
    logs = Path(tempfile.mkdtemp(prefix="usher-faults-"))
    print(f"The processes' logs are in {logs} until the run ends well.", flush=True)
    run = Run(options.seed, options.orders)
    run.perform(logs, options.without, network)
    print(json.dumps(run.figures))
    if run.problems:
        return "\n".join(f"FAILED: {problem}" for problem in run.problems)
    shutil.rmtree(logs)
    return 0


try:
    sys.exit(main())
except servers.NotInstalled as error:
    sys.exit(f"The fault suite cannot run: {error}.")
