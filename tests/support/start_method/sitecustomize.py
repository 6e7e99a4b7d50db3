"""On PYTHONPATH, this gives billiard the default start method that START_METHOD names."""

import os

from billiard import context

context._default_context._default_context = context._concrete_contexts[os.environ["START_METHOD"]]
