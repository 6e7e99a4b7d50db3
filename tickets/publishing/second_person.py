"""Whether this installation lets people publish what they drew. `service` enforces it."""

from collections.abc import Sequence

from tickets.declaring import conf
from tickets.models import Installation


def bars(drawers: Sequence[str], publisher: str) -> bool:
    """Whether the rule keeps this person from publishing. Work that nobody is known to have drawn
    counts as the publisher's."""
    if drawers and publisher not in drawers:
        return False
    # The database has a say too, since `usher publish` may run where the setting is not set.
    return bool(conf.value(conf.SECOND_PERSON)) or _is_recorded()


def record() -> bool:
    """Store the setting for every process of the installation, and return what is stored. Where
    it is not set, nothing changes: only a 0 lifts the rule."""
    if conf.variable(conf.SECOND_PERSON.name):
        Installation.objects.update(second_person=bool(conf.value(conf.SECOND_PERSON)))
    return _is_recorded()


def _is_recorded() -> bool:
    return Installation.objects.filter(second_person=True).exists()
