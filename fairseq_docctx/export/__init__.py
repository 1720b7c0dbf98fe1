"""What becomes of checkpoints."""
