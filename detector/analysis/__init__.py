"""Runs the engine over input that has an end."""
