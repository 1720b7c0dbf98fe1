"""The forms in which annotated text is read and written."""
