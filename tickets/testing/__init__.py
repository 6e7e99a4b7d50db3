"""Running handlers inside a test's own process."""
