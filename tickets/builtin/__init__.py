"""Ticket types that every project has."""
