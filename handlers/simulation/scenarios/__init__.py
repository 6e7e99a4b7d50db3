"""Every way that a pass can go, found from a workspace alone.

The generated Python runs as it does on a worker, but each value from outside is an `Unknown`. When
the pass needs to know something about one, it asks a `Question`. The search picks an answer, and
runs the pass again for each other answer.

- `search` runs the passes, and `choices` picks the answers of one run from `answers`.
- `passes` and `process` are the `ticket` that the handler is given.
- `unknowns` and `operations` compute with unknown values, and remember what a path has learnt.
- `terms` and `questions` say, as data, what is asked. Pinned examples store that data.
- `deeds` says likewise what is done, and `claims` which answers follow from others.
- `phrases` words it for people, and is free to change. `released` words it as the pins of release
  0.1.0 stored it, and never changes.
- `survey`, `journeys` and `checks` put a type's handlers together, and `faults` checks each alone.
- `model` is the result, which `names` and `outline` make readable, and `tables`, `text` and `paths`
  sum up, print and draw.
"""
