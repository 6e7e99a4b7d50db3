"""Long processes, each a small app on the public API. They are installed by `USHER_EXAMPLES`."""
