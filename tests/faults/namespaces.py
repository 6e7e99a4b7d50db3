"""Network namespaces: one for the servers and the suite, and one for each worker.

They are joined to each other alone, so nothing in them can reach or be reached from the machine.
"""

import contextlib
import os
import subprocess

from tests.faults.cluster import WORKERS

SERVERS = "192.0.2.1"


def _ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Network:
    def __init__(self, name):
        self.name = name

    def enter(self, worker=None):
        """What to put before a command, to run it with the servers or with the worker numbered."""
        return ["ip", "netns", "exec", self.name if worker is None else f"{self.name}-{worker}"]

    @contextlib.contextmanager
    def cut(self, worker):
        link = f"-n {self.name} link set dev veth{WORKERS.index(worker)}"
        _ip(f"{link} down")
        try:
            yield
        finally:
            _ip(f"{link} up")


@contextlib.contextmanager
def created():
    hub = f"usher-faults-{os.getpid()}"
    with contextlib.ExitStack() as stack:

        def add(name):
            _ip(f"netns add {name}")
            stack.callback(_ip, f"netns delete {name}")
            _ip(f"-n {name} link set dev lo up")

        add(hub)
        _ip(f"-n {hub} address add {SERVERS}/32 dev lo")
        for number in range(len(WORKERS)):
            own, link = f"{hub}-{number}", f"veth{number}"
            near, far = (f"198.51.100.{4 * number + end}" for end in (1, 2))
            add(own)
            _ip(f"-n {hub} link add name {link} type veth peer name {link} netns {own}")
            for name, address in ((hub, near), (own, far)):
                _ip(f"-n {name} address add {address}/30 dev {link}")
                _ip(f"-n {name} link set dev {link} up")
            _ip(f"-n {own} route add {SERVERS} via {near}")
        yield Network(hub)
