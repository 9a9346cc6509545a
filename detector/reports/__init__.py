"""What the engines found, for a terminal, a browser or a program."""
