"""Everything before the model: corpora, annotation and encoding."""
