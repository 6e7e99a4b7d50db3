"""The worker's log."""

import logging
from functools import partial

from handlers import logs
from handlers.record import Acted, Called, Record

MAX_LINE = 1000

passes = logging.getLogger("usher.pass")


def configure(level: str) -> None:
    """Log to stderr: Usher's lines from `level` up, and libraries' from warnings up.

    Below that, a library's lines may show secrets.
    """
    logs.check_format()
    stderr = logging.StreamHandler()
    stderr.setFormatter(
        logs.formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    )
    logging.basicConfig(handlers=[stderr])
    logging.getLogger("usher").setLevel(level)


def one_line(text: object) -> str:
    """Make other people's text safe to log: short, on one line, and with no control characters."""
    line = str(text)
    if len(line) > MAX_LINE:
        line = line[:MAX_LINE] + "..."
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


def log_pass(queue: str, ticket: int, record: Record) -> None:
    """Log one line about a pass: a warning if it ended in an error."""
    level = logging.WARNING if record.ending == "processing_error" else logging.INFO
    if not passes.isEnabledFor(level):
        return
    line = f"{queue} ticket {ticket}: {record.ending}"
    # After an error, the backend may choose another time than the pass named.
    if record.due_at and record.ending != "processing_error":
        line += f" until {record.due_at.isoformat(' ', 'seconds')}"
    parts = [line]
    if record.error_code or record.error:
        parts.append(f"{record.error_code}: {record.error}")
    if record.reason:
        parts.append(f"reason {record.reason}")
    for step in record.steps:
        if isinstance(step, Acted):
            answer = step.answer
            outcome = f"-> {answer.moved_to}" if answer.moved_to else answer.code
            parts.append(f"{step.action} {answer.result} {outcome}".rstrip())
        elif isinstance(step, Called) and step.reply.postponed:
            why = f"no turn at {step.reply.line}" if step.reply.line else step.reply.code
            parts.append(f"{step.operation} not tried ({why})")
        elif isinstance(step, Called):
            parts.append(f"{step.operation} {step.reply.result} {step.reply.code}".rstrip())
    # `passes.log` would search the stack for this place at every pass.
    code, arguments = log_pass.__code__, (one_line("; ".join(parts)),)
    entry = passes.makeRecord(
        passes.name, level, __file__, code.co_firstlineno, "%s", arguments, None, code.co_name
    )
    entry.fields = partial(_fields, queue, ticket, record)
    passes.handle(entry)


def _fields(queue: str, ticket: int, record: Record) -> dict[str, object]:
    """The extra fields of a pass's line in a JSON log."""
    return {
        "queue": queue,
        "ticket": ticket,
        "ending": record.ending,
        "reason": record.reason[:MAX_LINE],
        "due_at": record.due_at and record.due_at.isoformat(),
        "error_code": record.error_code,
        "error": record.error[:MAX_LINE],
        "actions": [
            {"action": step.action, "result": step.answer.result, "code": step.answer.code}
            for step in record.steps
            if isinstance(step, Acted)
        ],
    }
