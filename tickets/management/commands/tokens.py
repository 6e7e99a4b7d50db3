from datetime import timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from tickets.engine import keys, tokens
from tickets.errors import TicketError
from tickets.models import ApplicationToken

MAX_DAYS = 36500


class Command(BaseCommand):
    help = "Create, list or revoke tokens for the application API."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        create = verbs.add_parser("create", help="make a token, and print its secret")
        create.add_argument("--user", required=True, metavar="NAME")
        create.add_argument("--name", default="token", help="what it is for")
        create.add_argument("--days", type=int, help="expire after this many days")
        verbs.add_parser("list", help="print the tokens").add_argument("--user", metavar="NAME")
        revoke = verbs.add_parser("revoke", help="refuse a token from now on")
        revoke.add_argument("prefix", help="the part of its secret before the dot")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["verb"] == "create":
            self._create(_user(options["user"]), options["name"], options["days"])
        elif options["verb"] == "list":
            self._list(options["user"])
        else:
            self._revoke(keys.prefix_of(options["prefix"]))

    def _create(self, user: Any, name: str, days: int | None) -> None:
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days is from 1 to {MAX_DAYS}.")
        expires = timezone.now() + timedelta(days=days) if days else None
        try:
            token, secret = tokens.create_token(user, name, expires=expires)
        except TicketError as error:
            raise CommandError(error) from None
        self.stdout.write(secret)
        self.stderr.write(
            f"It has the permissions of {user.get_username()}, and {_state(token)}. "
            "The secret is not shown again.",
            style_func=str,
        )

    def _list(self, username: str | None) -> None:
        rows: Any = ApplicationToken.objects.select_related("user")
        for token in rows if username is None else rows.filter(user=_user(username)):
            columns = (token.prefix, token.user.get_username(), token.name, _state(token))
            self.stdout.write("\t".join(columns))

    def _revoke(self, prefix: str) -> None:
        if not ApplicationToken.objects.filter(prefix=prefix).update(revoked=True):
            raise CommandError("No token has that prefix. `usher tokens list` shows them.")
        self.stdout.write(f"{prefix} is revoked.")


def _user(name: str) -> Any:
    try:
        return get_user_model()._default_manager.get_by_natural_key(name)
    except (ObjectDoesNotExist, ValidationError, ValueError):
        raise CommandError(f"There is no user {name!r}. Add one in the admin.") from None


def _state(token: ApplicationToken) -> str:
    if token.revoked:
        return "revoked"
    if not token.user.is_active:
        return "user inactive"
    if token.expiry_date is None:
        return "never expires"
    when = token.expiry_date.isoformat(timespec="seconds")
    return f"expired {when}" if token.has_expired else f"expires {when}"
