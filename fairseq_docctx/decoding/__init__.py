"""Search, and what surrounds it."""
