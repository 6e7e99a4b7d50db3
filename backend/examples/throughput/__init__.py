"""A schedule: how many tickets finished in each period."""
