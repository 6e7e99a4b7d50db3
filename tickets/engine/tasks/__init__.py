"""Tickets that wait for people: `opening` a task with its stay, the `assignment` of one that is
open and the `handover` of many, the `rights` of users to it, `asking` for those, the `people` who
have them, the `steps` that they have made, and the `upkeep` of tasks that no move has kept right.
"""
