"""Finds each alert's cause: what can explain what, and the way from a symptom to its root."""
