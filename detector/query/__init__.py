"""Answers questions about incidents and changes, the same for files, a running detector and a fleet."""
