"""Keeps the engines' state, together with the place in the stream that it reflects."""
