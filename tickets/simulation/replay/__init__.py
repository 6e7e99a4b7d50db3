"""Replay: a draft is run on its queue's recent passes and waiting tickets, beside the active
version. Call `begin`, then `advance` until all is done, then `report`."""

from tickets.simulation.replay.replays import DEFAULT_LIMIT, Replay, advance, begin
from tickets.simulation.replay.reports import Report, report

__all__ = ["DEFAULT_LIMIT", "Replay", "Report", "advance", "begin", "report"]
