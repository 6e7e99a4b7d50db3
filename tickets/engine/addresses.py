"""The addresses by which people outside reach this site's pages."""

from typing import Any

from django.urls import NoReverseMatch, get_script_prefix, reverse

from tickets.declaring import conf


def public(name: str, *args: Any) -> str:
    """The whole address of a named route. It is empty if `USHER_PUBLIC_URL` is not set."""
    given = conf.variable("USHER_PUBLIC_URL")
    if not (given and given[0]):
        return ""
    # Under a SCRIPT_NAME, `reverse` gives a prefix with which the site's address may end too.
    site = given[0].rstrip("/").removesuffix(get_script_prefix().rstrip("/"))
    return str(site + reverse(name, args=args))


def of_task(ticket_id: int) -> str:
    """A task's page in the inbox, or empty if the site has no address or no inbox."""
    try:
        return public("tickets:inbox:task", ticket_id)
    except NoReverseMatch:
        return ""
