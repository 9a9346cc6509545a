"""Rules on the API server, what extends it, and the leaders of the controllers."""
