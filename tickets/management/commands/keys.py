from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.engine import keys
from tickets.errors import TicketError, require_known
from tickets.models import Version
from tickets.publishing.sources import shipped_by_queue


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
        named = [(version.name, version) for version in active]
        if set(options["for_handler"]) - dict(named).keys():
            # A file that was renamed gives its name only to its next version.
            files = shipped_by_queue()
            named += [(files[it.queue_id].path.stem, it) for it in active if it.queue_id in files]
        try:
            names = require_known("handler", options["for_handler"], list(dict(named)))
            for version in dict.fromkeys(version for name, version in named if name in names):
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
