"""Everything on one machine: `usher dev`, `usher demo` and the embedded XMPP router."""
