"""Hints over XMPP: the backend publishes them and workers listen."""
