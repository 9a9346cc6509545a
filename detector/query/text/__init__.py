"""The answers in words, for a terminal or as Markdown."""
