"""The HTTP server of docctx-serve."""
