#!/usr/bin/env python
"""The same as the `usher` command."""

from backend.cli import main

if __name__ == "__main__":
    main()
