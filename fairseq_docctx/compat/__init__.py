"""Every work-around for fairseq, each with its reason."""
