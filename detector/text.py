"""Text from a cluster is untrusted. Here it is made safe to print."""


def escaped(text: str, keep: str = "") -> str:
    r"""Spells out what a terminal would obey or hide, as in `\x1b`. Characters in `keep` stay as they are."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)
