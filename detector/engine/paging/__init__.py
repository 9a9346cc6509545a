"""Decides whether a finding needs a person yet, and how urgently."""
