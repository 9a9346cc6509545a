"""A live cluster to observations: list and watch, which kinds are watched, the API server's clock and the Lease."""
