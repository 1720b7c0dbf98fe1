"""MRSs from users' files."""
