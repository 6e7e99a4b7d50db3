"""Hints over XMPP: the backend publishes them and workers listen."""

import logging

# Where slixmpp has no wheel, it would advise every process that imports it to install Rust.
logging.getLogger("slixmpp.stringprep").setLevel(logging.ERROR)
