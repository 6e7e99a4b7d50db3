"""Other ways to do the same job, each in its fastest ordinary form."""
