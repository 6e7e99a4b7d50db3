from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandParser

from tickets.diagnosis import diagnose
from tickets.engine.incidents import printable
from tickets.management.finding import add_ticket_arguments, find_ticket
from tickets.simulation import forecast


class Command(BaseCommand):
    help = "Say why an order, or any other ticket, is where it is."

    def add_arguments(self, parser: CommandParser) -> None:
        add_ticket_arguments(parser)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        diagnosis = forecast.advised(diagnose(find_ticket(options)), by="usher why")
        if options["json"]:
            self.stdout.write(msgspec.json.encode(diagnosis).decode())
            return
        width = max(len(each.topic) for each in diagnosis.evidence)
        lines = [
            f"[{diagnosis.code}] {diagnosis.summary}",
            f"Next step: {diagnosis.next_step}",
            *(f"For ticket {lead.ticket}: {lead.next_step}" for lead in diagnosis.leads),
            "",
            *(f"  {each.topic:<{width}}  {each.text}" for each in diagnosis.evidence),
        ]
        self.stdout.write("\n".join(map(printable, lines)))
