"""Running a handler: the pass runtime, the wire types, XMPP and the worker."""
