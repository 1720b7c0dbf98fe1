"""From corpus folders to a data-bin."""
