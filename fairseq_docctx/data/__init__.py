"""From a data-bin or typed lines to batches."""
