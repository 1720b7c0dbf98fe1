"""Everything after training, on an exported model."""
