"""Writes the sentences about findings, causes, changes and incidents. No decision reads them."""
