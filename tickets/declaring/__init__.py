"""What an app declares: ticket types, with their fields and settings, and the checks on those.

Nothing here makes a query, so `usher codegen` works with no database.
"""
