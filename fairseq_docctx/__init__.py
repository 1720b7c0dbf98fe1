"""The fairseq --user-dir."""
