"""Tickets that wait for people: `opening` a task with its stay, the `assignment` of one that is
open, the `rights` of users to it, and the `steps` that they have made."""
