"""An order that is kept in someone else's system, from its look-up to its delivery."""
