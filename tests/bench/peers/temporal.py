"""A workflow of one local activity for each order, on the dev server, which stores in memory."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import transaction
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from tests.bench.contender import Contender
from tests.bench.peers.returns import handle
from tests.support.servers import HOST, find_program, free_port
from tests.support.waiting import wait_for

THREADS = 4
QUEUE = "declined"

step = activity.defn(name="return_order")(lambda ticket: handle(ticket))


@workflow.defn
class Declined:
    @workflow.run
    async def run(self, ticket: int) -> None:
        await workflow.execute_local_activity(
            "return_order", ticket, start_to_close_timeout=timedelta(minutes=10)
        )


class Peer(Contender):
    def start(self):
        program, port = find_program("temporal"), str(free_port())
        options = ["--headless", "--log-level=error", f"--ip={HOST}", f"--port={port}"]
        self.supervisor.start("server", [str(program), "server", "start-dev", *options])
        os.environ["TEMPORAL_ADDRESS"] = f"{HOST}:{port}"
        self._runner = asyncio.Runner()
        self._client = wait_for(self._connect, timeout=60)
        self.run_own_workers()

    def _connect(self):
        try:
            return self._runner.run(Client.connect(os.environ["TEMPORAL_ADDRESS"]))
        except RuntimeError:
            return None

    def hand_over(self, job, tickets):
        async def start_all():
            for each in tickets:
                await self._client.start_workflow(
                    Declined.run, each, id=str(each), task_queue=QUEUE
                )

        transaction.on_commit(lambda: self._runner.run(start_all()))


def work(number):
    async def serve():
        await Worker(
            await Client.connect(os.environ["TEMPORAL_ADDRESS"]),
            task_queue=QUEUE,
            workflows=[Declined],
            activities=[step],
            activity_executor=ThreadPoolExecutor(THREADS),
            max_concurrent_activities=THREADS,
            max_concurrent_local_activities=THREADS,
            workflow_runner=UnsandboxedWorkflowRunner(),
        ).run()

    asyncio.run(serve())
