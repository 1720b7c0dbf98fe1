"""Small programs for what has no command of its own. Heavy libraries are imported here alone."""
