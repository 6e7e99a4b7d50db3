"""A peer's worker process: `python -m tests.bench.peers MODULE NUMBER`."""

import importlib
import sys

import django

django.setup()
importlib.import_module(sys.argv[1]).work(int(sys.argv[2]))
