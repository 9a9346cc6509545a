"""Rules on nodes."""
