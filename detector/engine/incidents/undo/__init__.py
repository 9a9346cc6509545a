"""Decides the way back from the change behind an incident: the owner's own, and whole, or none."""
