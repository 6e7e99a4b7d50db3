"""Sending the actions and the reports of one claim's passes."""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any

from handlers import wire
from handlers.record import Answer
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.logs import one_line

logger = logging.getLogger("usher.worker")

REPORT_PAUSES = (0.25, 0.5, *[1] * 120)
"""The seconds between tries to report answers, while the backend is down. They stay short, since an
answer must be there before the ticket's next pass."""


@dataclass(frozen=True)
class Sender:
    """Makes a request of each bundle that a `Bundler` gives it."""

    api: HandlerApi
    worker: str
    claim: wire.Claim
    digest: str

    async def send_actions(self, actions: list[Any], futures: list[asyncio.Future[Answer]]) -> None:
        answers = await self.api.act(wire.Actions(self.claim.lease, actions))
        for future, answer in zip(futures, answers, strict=True):
            if not future.done():  # A pass that ran out of time waits no longer.
                future.set_result(answer)

    async def send_reports(self, reports: list[Any], have_answers: list[bool]) -> None:
        claim = self.claim
        request = wire.Reports(
            queue=claim.queue,
            lease=claim.lease,
            version=claim.version,
            now=claim.now,
            settings=claim.settings,
            worker=self.worker,
            digest=self.digest,
            reports=reports,
        )
        # A lost report costs only time, unless it has answers: their calls would be made again.
        for pause in (*(REPORT_PAUSES if any(have_answers) else ()), None):
            try:
                await self.api.report(request)
                return
            except ApiError as error:
                if pause is None or not error.is_outage:
                    logger.warning(
                        "%s: reporting %d passes failed (%s);"
                        " tickets still leased are due when that ends",
                        claim.queue,
                        len(reports),
                        one_line(error),
                    )
                    return
                request.repeated = True
                await asyncio.sleep(pause)
