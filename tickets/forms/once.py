"""A form that is sent twice acts once.

A form is served with a random mark. A sending is known by that mark and by all else that it holds,
so the same text from a fresh page, or other text from an old page, is a new one. The first to
insert its receipt does the work, and keeps the receipt only if it acted. After Back,
`static/usher/forms/once.js` sends the mark that the page had before.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.http import HttpRequest
from django.utils import timezone

from tickets.declaring import conf
from tickets.diagnosis import words
from tickets.engine.transactions import is_busy, write
from tickets.models import Receipt

FIELD = "usher_page"
LOOK_AGAIN_SECONDS = 0.05

Result = TypeVar("Result")

_NOT_WHAT_IS_ASKED = ("csrfmiddlewaretoken", "next", "ask_first", "seen")
"""They differ between a page, its confirmation, and the page as it is fetched again after Back."""
_STAY_AND_PROOF = {"stay", "shown"}
"""So do these of a ticket's form. Either alone may be a field of a project's own model."""
_WRITES = re.compile(r"\s*(WITH\b.*\b)?(INSERT|UPDATE|DELETE|MERGE)\b", re.IGNORECASE | re.DOTALL)
_ANSWERS = {
    Receipt.State.DONE: "was carried out then. Nothing was done again.",
    Receipt.State.PARTLY_DONE: "only part of it may have been carried out then."
    " Nothing was done again. Look at what is left to do.",
    Receipt.State.BEGUN: "is still being carried out, or was cut off."
    " Nothing was done again. Look at whether it took effect before you fill it in anew.",
}


def new_mark() -> str:
    return secrets.token_urlsafe(16)


def answer_to_repeat(earlier: Receipt) -> str:
    ending = _ANSWERS[Receipt.State(earlier.state)]
    return f"This form was sent already, at {words.clock(earlier.at)}, and {ending}"


class Sending:
    """One POST of a marked form."""

    def __init__(self, request: HttpRequest) -> None:
        self.digest = _digest(request)
        self.receipt = Receipt.objects.filter(digest=self.digest)
        self.has_committed = False

    def begin(self) -> Receipt | None:
        """Take the right to do the work. If an earlier sending has it, return its receipt.

        The receipt is committed on its own: with the work inside its transaction, the engine could
        neither retry a conflict nor commit a bulk action in parts.
        """
        give_up = time.monotonic() + conf.value(conf.LOCK_TIMEOUT)
        while True:
            earlier = self.receipt.first()
            if earlier is None and self._insert():
                return None
            # The browser shows only the last answer to a double click, so wait for the outcome.
            if (earlier and earlier.state != Receipt.State.BEGUN) or time.monotonic() > give_up:
                return earlier or self.receipt.first() or Receipt(at=timezone.now())
            time.sleep(LOOK_AGAIN_SECONDS)

    def carry_out(
        self, work: Callable[[], Result], state_of: Callable[[Result], Receipt.State | None]
    ) -> Result:
        """Do the work. If `state_of` its result is None, the form can be sent again."""
        try:
            with connection.execute_wrapper(self._watch):
                result = work()
        except Exception:
            self._settle(self.state_after_error())
            raise
        self._settle(state_of(result))
        return result

    def _settle(self, state: Receipt.State | None) -> None:
        # The person must get the answer, which may hold a secret, or the work's own error. A
        # receipt that stays begun still stops a repeat.
        with suppress(DatabaseError):
            write(lambda: self.receipt.update(state=state) if state else self.receipt.delete())

    def _watch(self, execute: Callable[..., Any], sql: Any, *args: Any) -> Any:
        result = execute(sql, *args)
        if not self.has_committed and _WRITES.match(str(sql)):
            transaction.on_commit(lambda: setattr(self, "has_committed", True))
        return result

    def state_after_error(self) -> Receipt.State | None:
        return Receipt.State.PARTLY_DONE if self.has_committed else None

    def _insert(self) -> bool:
        try:
            write(lambda: Receipt.objects.create(digest=self.digest, at=timezone.now()))
        except DatabaseError as error:
            if isinstance(error, IntegrityError) or is_busy(error):
                return False
            raise
        return True


def is_marked(request: HttpRequest) -> bool:
    return request.method == "POST" and bool(request.POST.get(FIELD))


def _digest(request: HttpRequest) -> str:
    """The mark is in it and is stored nowhere, so nothing that was typed can be guessed from it."""
    skipped = set(_NOT_WHAT_IS_ASKED)
    if _STAY_AND_PROOF.issubset(request.POST):
        skipped |= _STAY_AND_PROOF
    fields = sorted(
        # The tickets, without their stays: the first sending may itself have moved them.
        (name, [re.sub(r":[0-9]+", "", each) for each in values] if name == "tickets" else values)
        for name, values in request.POST.lists()
        if name not in skipped
    )
    files = [(name, f.name, f.size) for name, chosen in request.FILES.lists() for f in chosen]
    whole = (str(request.user.pk), request.path, fields, files)
    return hashlib.sha256(msgspec.json.encode(whole)).hexdigest()
