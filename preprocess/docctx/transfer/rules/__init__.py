"""What extraction makes and application uses, and its files."""
