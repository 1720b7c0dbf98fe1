"""From a source graph and rules to ranked target graphs."""
