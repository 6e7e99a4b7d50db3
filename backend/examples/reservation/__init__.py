"""Stock reservation: a timeout, and compensation for a reply that comes late."""
