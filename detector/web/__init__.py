"""Health, metrics and incidents over HTTP."""
