"""How a workspace becomes the version that its queue runs.

- `service`: publishing. Start there.
- `obstacles`: all that can stop it.
- `reverting`: going back to an earlier version.
- `shipping`: when an app's file may take the place of what is live.
- `requests`: asking a publisher, and what they decide.
- `second_person`: whether people may publish what they drew.
- `review`: what a publish would change, for the person who is about to do it.
- `undoing`: whether it would undo a later version, a rollback or a withdrawal.
- `repeats`: telling a second try from a conflict.
- `drafts`: what authors have drawn and not yet published.
- `versions`: reading and locking a queue's published versions.
- `sources`: where workspaces are found: in apps, in a named file, or in the database.
"""
