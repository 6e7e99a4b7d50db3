"""Every way that a pass can go, from a workspace alone.

The generated Python runs as it does on a worker, but what comes from outside is an `Unknown`. When
the pass needs to know something about one, the search picks an answer, and runs the pass again for
each other answer.

The words of each `Fact`'s question and answer are a stored format, since users' pinned examples
hold them. They include the words of every `Unknown`, and so the names of the runtime's functions
that `operations` sees. Add new ones, and never change one: tests/fixtures/scenario_pins.json has
pins that must always hold. A fact's `words`, and a scenario's name, are free to change.
"""
