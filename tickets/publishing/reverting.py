"""Going back to a version that was published before."""

from django.db import transaction

from codegen import CompileError, compile_workspace
from tickets.declaring import registry
from tickets.models import Version
from tickets.publishing import drafts, versions
from tickets.publishing.service import HasErrors, Obstacle, Seen, activate, replaced


def roll_back(version: Version, *, author: str, seen: Seen = "any") -> list[Obstacle]:
    """Make an earlier or later version active again, unless this returns an obstacle.

    Its examples are not checked, since going back is how people get out of trouble.
    """
    with transaction.atomic():
        queue = versions.lock(version.queue_id)
        if obstacles := replaced(queue, seen):
            return obstacles
        try:
            # The ticket type may have changed since the version was published.
            compile_workspace(version.workspace, registry.contract())
        except CompileError as error:
            return [HasErrors(error)]
        activate(queue, version, "activate", author, "")
        drafts.clear_if_same(version, author)
    return []
