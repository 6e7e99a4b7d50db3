"""The samples of a run, their medians, and the ratios that sum them up."""

import statistics
from collections import defaultdict

RATIOS = (
    ("return, against a task for each order", ("jobs_per_s", "return"), "usher", "celery"),
    ("return, against batching Celery", ("jobs_per_s", "return"), "usher", "celery_batched"),
    ("offer", ("jobs_per_s", "offer"), "usher", "celery"),
    ("calls", ("jobs_per_s", "calls"), "usher", "celery"),
    ("webhook", ("jobs_per_s", "webhook"), "usher", "celery"),
    ("Median wake, against Celery's (less is better)", ("wake_p50_ms",), "usher", "celery"),
    ("create_many, against create: orders", ("created_per_s", "orders"), "create_many", "create"),
    ("create_many, against create: inputs", ("created_per_s", "inputs"), "create_many", "create"),
)


class Figures:
    def __init__(self, say):
        self._say = say
        self._samples = defaultdict(list)

    def note(self, *path, **values):
        """Each value is a sample of the figure that has its name, for the job or contender."""
        for figure, value in values.items():
            self._samples[figure, *path].append(value)
        said = ", ".join(f"{figure} {value:,.2f}" for figure, value in values.items())
        self._say(f"{', '.join(path)}: {said}")

    def medians(self):
        """Nested by figure, and then by each part of its path."""
        tree = {}
        for (*path, name), values in self._samples.items():
            branch = tree
            for part in path:
                branch = branch.setdefault(part, {})
            branch[name] = round(statistics.median(values), 2)
        return tree

    def summary(self):
        medians = {path: statistics.median(values) for path, values in self._samples.items()}
        rows = defaultdict(list)
        for (*path, name), value in medians.items():
            rows[", ".join(path)].append(f"{name} {value:,.2f}")
        yield "\nMedians"
        yield from (f"  {path}: {', '.join(rows[path])}" for path in sorted(rows))
        table = [
            f"| {title} | {ours:,.1f} | {theirs:,.1f} | {ours / theirs:.2f} |"
            for title, path, one, other in RATIOS
            if (ours := medians.get((*path, one))) and (theirs := medians.get((*path, other)))
        ]
        if table:
            yield "\n| Job | Figure | Against | Ratio |\n|---|--:|--:|--:|"
            yield from table
