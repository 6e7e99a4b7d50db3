"""A mistaken message or subscription stops a start, and not a delivery."""

from collections.abc import Iterator
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from tickets.builtin.deliveries.subscriptions import SETTING, declared_topics, subscriptions
from tickets.builtin.deliveries.ticket_type import delivery
from tickets.declaring import registry
from tickets.declaring.types import NAME

MAIL_FIELDS = {"to", "subject", "body"}


@checks.register()
def check_deliveries(**_: Any) -> list[checks.CheckMessage]:
    return [checks.Error(text, id="tickets.E010") for text in (*_messages(), *_subscriptions())]


def _messages() -> Iterator[str]:
    for each in registry.types():
        for message in each.messages.values():
            where = f"Message {message.name!r} of {each.name!r}"
            if not NAME.fullmatch(message.destination):
                yield f"{where} needs a destination that matches {NAME.pattern}."
            names = {field.name for field in message.fields}
            texts = all(field.type == "text" for field in message.fields)
            if message.kind == "mail" and not (texts and names - {"html"} == MAIL_FIELDS):
                yield f"{where} is a mail, so it has the texts to, subject, body and maybe html."


def _subscriptions() -> Iterator[str]:
    try:
        subscribed = subscriptions()
    except ImproperlyConfigured as error:
        yield str(error)
        return
    types = [each for each in registry.types() if each is not delivery]
    names = declared_topics | {each.name for each in types}
    queues = {each.queue(status) for each in types for status in each.statuses}
    for destination, topics in subscribed.items():
        if not NAME.fullmatch(destination):
            yield f"{SETTING}: a destination is a name that matches {NAME.pattern}, not an address."
        for topic in topics:
            if registry.present_queue(topic) not in names | queues:
                known = ", ".join(sorted(names))
                yield f"{SETTING}: there is no topic {topic!r}. Use TYPE:STATUS, or one of {known}."
