"""What runs before the rest of Usher is imported: the entry points, and the check of names.

A project may have a module named like any other package of Usher's, but hardly like this one.
"""
