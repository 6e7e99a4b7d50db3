from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.engine import keys
from tickets.errors import TicketError, require_known
from tickets.models import Version


class Command(BaseCommand):
    help = "Create a handler key, and print its secret."

    def add_arguments(self, parser: CommandParser) -> None:
        create = parser.add_subparsers(dest="verb", required=True).add_parser("create")
        create.add_argument("--name", required=True)
        create.add_argument("--queue", action="append", default=[], help="TYPE:STATUS")
        create.add_argument("--capability", action="append", default=[])
        create.add_argument(
            "--for-handler",
            action="append",
            default=[],
            metavar="NAME",
            help="grant the queue and the capabilities that this active handler needs",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        queues, capabilities = list(options["queue"]), list(options["capability"])
        active = list(Version.objects.active().defer("workspace"))
        try:
            names = require_known("handler", options["for_handler"], [each.name for each in active])
            for version in active:
                if version.name in names:
                    queues.append(version.queue_id)
                    capabilities += version.capabilities
            key, secret = keys.create_key(options["name"], queues=queues, capabilities=capabilities)
        except TicketError as error:
            raise CommandError(error) from None
        self.stdout.write(secret)
        self.stderr.write(
            f"Queues: {', '.join(key.queues) or 'none, so it can reach no ticket'}. "
            f"Capabilities: {', '.join(key.capabilities) or 'none'}. "
            "The secret is not shown again.",
            style_func=str,
        )
