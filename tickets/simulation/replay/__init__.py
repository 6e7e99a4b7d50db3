"""A draft run on its queue's recent passes and waiting tickets. It only reads."""

from tickets.simulation.replay.replays import DEFAULT_LIMIT, Replay, advance, begin

__all__ = ["DEFAULT_LIMIT", "Replay", "advance", "begin"]
