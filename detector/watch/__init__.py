"""A live cluster to observations: list and watch, sight, the API server's clock and the Lease."""
