"""Carries observations from a watcher to an engine."""
