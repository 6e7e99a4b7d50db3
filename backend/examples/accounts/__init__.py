"""Sign-up and a change of address: processes that wait for a person."""
