"""The factored transformer."""
