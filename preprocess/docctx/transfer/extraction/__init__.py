"""From pairs of graphs to rules."""
