"""Every way that a pass can go, from a workspace alone.

The generated Python runs as it does on a worker, but what comes from outside is an `Unknown`. When
the pass needs to know something about one, the search picks an answer, and runs the pass again for
each other answer.
"""

from handlers.scenarios.model import Exploration, Scenario, Survey
from handlers.scenarios.search import explore
from handlers.scenarios.survey import survey

__all__ = ["Exploration", "Scenario", "Survey", "explore", "survey"]
