"""Deliveries: tickets whose handler sends one webhook or mail."""
