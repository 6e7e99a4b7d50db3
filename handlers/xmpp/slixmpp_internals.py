"""All that the XMPP client takes from the private parts of slixmpp.

tests/handlers/xmpp/test_slixmpp_internals.py names the part when a release changes one.
"""

import importlib

from slixmpp import ClientXMPP, features


def import_plugins() -> None:
    """Import the modules that slixmpp would import as it makes a client that can ping.

    Clients are made on the publisher's thread, and a fork during an import there would leave the
    child with half of a module.
    """
    for name in features.__all__:
        importlib.import_module(f"slixmpp.features.{name}")
    for name in ("xep_0030", "xep_0199"):
        importlib.import_module(f"slixmpp.plugins.{name}")


def has_tried_to_log_in(client: ClientXMPP) -> bool:
    """Whether the server offered any login mechanism that the client was willing to try."""
    return bool(client.plugin["feature_mechanisms"].attempted_mechs)


def stop_sending_task(client: ClientXMPP) -> None:
    """Cancel the task that sends a client's stanzas. It outlives `abort`, and keeps the client."""
    if client._run_out_filters:
        client._run_out_filters.cancel()
