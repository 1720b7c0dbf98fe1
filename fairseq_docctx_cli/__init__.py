"""Commands that need fairseq. They stand outside the plugin so that `--help` need not import it."""
