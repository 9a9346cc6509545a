"""Runs the live detector beside real controllers, through ordinary life and three planted faults."""
