"""Wires the parts into the long-running commands."""
