"""Each private part of slixmpp that Usher uses, in a test that names it."""

import asyncio
import subprocess
import sys

from slixmpp import ClientXMPP

from handlers.xmpp import slixmpp_internals
from handlers.xmpp.client import Connection
from handlers.xmpp.settings import read_settings
from tests.handlers.xmpp.support import Ear, Router
from tests.support.waiting import wait_for

MAKE_A_CLIENT = """
import asyncio, sys
from slixmpp import ClientXMPP
from handlers.xmpp import slixmpp_internals

async def main():
    slixmpp_internals.import_plugins()
    before = set(sys.modules)
    ClientXMPP("worker@localhost", "").register_plugin("xep_0199")
    print([name for name in sys.modules.keys() - before if name.startswith("slixmpp")])

asyncio.run(main())
"""


def test_slixmpp_features_all_names_the_plugins_that_a_client_imports():
    assert subprocess.check_output([sys.executable, "-c", MAKE_A_CLIENT], text=True) == "[]\n"


def test_slixmpp_run_out_filters_is_the_only_task_that_outlives_a_client():
    async def tasks_left(settings):
        online = asyncio.Event()
        staying = asyncio.create_task(Connection(settings, online.set).run())
        await online.wait()
        staying.cancel()
        _, left = await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()}, timeout=20)
        return left

    with Router() as router:
        assert asyncio.run(tasks_left(read_settings("worker", router.env))) == set()


def test_slixmpp_feature_mechanisms_attempted_mechs():
    async def of_a_new_client():
        return slixmpp_internals.has_tried_to_log_in(ClientXMPP("worker@localhost", ""))

    assert not asyncio.run(of_a_new_client())
    with Router() as router, Ear(router.env | {"USHER_XMPP_WORKER_PASSWORD": "wrong"}) as ear:
        assert "was refused" in wait_for(lambda: ear.connection.problem)
