"""What happened to a ticket, as a few lines for a terminal."""

from collections.abc import Iterator
from datetime import datetime

from backend.dev.client import Json, Seen


def narrate(seen: Seen, remarks: list[tuple[datetime, str]]) -> Iterator[str]:
    """Its moves, its events and the remarks, in the order of time; then its passes."""
    lines = [
        *remarks,
        *((datetime.fromisoformat(row["at"]), _move(row)) for row in seen.history),
        *((datetime.fromisoformat(row["at"]), _event(row)) for row in seen.events),
    ]
    lines.sort(key=lambda line: line[0])
    for at, text in lines:
        yield f"{(at - lines[0][0]).total_seconds():5.2f} s  {text}"
    for each in reversed(seen.passes):
        label = "pass" if each["count"] == 1 else f"pass x{each['count']}"
        steps = "; ".join(_step(step) for step in each["steps"])
        yield f"{label:>7}  {f'{steps} => ' if steps else ''}{each['ending']}"
        if each["error"]:
            yield f"{'':7}  {each['error']}"


def _move(row: Json) -> str:
    move = f"{row['from'] or 'new'} -> {row['to']}"
    return f"{move:<27}  {row['action']}, by {row['actor']}"


def _event(row: Json) -> str:
    return f"event {row['name']}, by {row['actor']}: {row['state']}"


def _step(step: Json) -> str:
    match step["step"]:
        case "deadline":
            return "due" if step["due"] else "not due"
        case "event":
            return f"{'took' if step['found'] else 'no'} {step['event']}"
        case "queued":
            verb = "send" if step["kind"] == "delivery" else "spawn"
            return f"{verb} {step['name']}{f' x{n}' if (n := step['count']) > 1 else ''}"
        case "call":
            return _answered(f"call {step['operation']}", step["reply"])
    return _answered(step["action"], step["answer"])


def _answered(what: str, answer: Json) -> str:
    code = f" ({answer['code']})" if answer.get("code") else ""
    return f"{what} {answer['result']}{code}"
