"""Masks credentials in what a container has written, and the passwords of URLs in Kubernetes' own messages.

It knows their usual forms, and errs toward masking. A secret that looks like an ordinary word it cannot know.
"""

import re

MASK = "***"
_LONGEST_LINE = 400
_LONGEST_TAIL = 4096
_LONGEST_SEARCHED = 8192  # of a line; what lies beyond is cut off in any case
_PAST_THE_CUT = 4096  # searched too: well over the longest user and password that `_URL_PASSWORD` knows

_SECRET_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key|signature|sig|auth|session(?:id)?)"
_QUOTED = r"""\\?"(?:[^"\\]|\\[^"])*(?:\\"(?![,}\s])(?:[^"\\]|\\[^"])*)*(?:\\?"|$)|'[^']*(?:'|$)"""
_PRIVATE_KEY_LINE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}[A-Za-z]")

# Each keeps its first group, which says what was masked.
_CREDENTIALS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(://)[^\s]{1,500}(?=@)",  # a URL's user and password, even with a slash or an @ in it
        r"((?<![\w.-])[\w.-]{1,64}:)(?!//)\S{1,200}(?=@(?:(?:tcp|unix)\(|(?!sha\d+:)[\w.-]{1,253}:\d))",  # a DSN
        r"(jdbc:oracle:\w{1,10}:)\S{1,200}(?=@)",
        r"((?<![\w-])(?:-u|--user)[ =][^\s:]{1,64}:)\S+",  # curl's
        rf"(<[\w.-]{{0,30}}{_SECRET_NAME}>)[^<]+",
        rf"""([(\[]["'][\w.-]{{0,30}}{_SECRET_NAME}["'], ?)(?:{_QUOTED})""",  # a pair in a list
        r"""((?:authorization|cookie)\\?["']?\s{0,3}[:=]\s{0,3}).+""",
        r"(\b(?:bearer|basic) )(?=[\w.~+/-]{0,40}[\d=+/_-]|(?-i:[a-zA-Z]{1,40}[A-Z]))[\w.~+/=-]{8,}",
        rf"""({_SECRET_NAME}(?:[_-]\w{{1,20}})?\\?["']?\s{{0,3}}(?:=>|[:=])\s{{0,3}})(?:{_QUOTED}|\S+)""",
        rf"""((?<![\w-])--?[\w-]{{0,30}}{_SECRET_NAME} )(?:{_QUOTED}|[^\s-]\S*)""",
        rf"""(\b(?:password|passphrase|identified by) (?:is )?)(?:{_QUOTED})""",
        r"()\beyJ[\w-]{8,}(?:\.[\w-]*){0,2}",  # a JSON Web Token
        r"()\b(?:(?-i:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]|github_pat|[sr]k_(?:live|test))_\w{10,})",
        r"()\b(?:xox[a-z]|glpat|sk)-[\w-]{16,}",
    )
]
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_]{24,}={0,2}")
_HEXADECIMAL = re.compile(r"[0-9a-f]{32,}")
# Narrower than the one above, since rules read these messages: `docker://host:5000/app@sha256:` must stay whole.
_URL_PASSWORD = re.compile(r"""(://[^\s/:@\[]{0,200}:)(?!\d{1,5}[/?;,"'])[^\s"]{1,500}(?=@(?!sha\d+:))""")


def without_passwords(message: str) -> str:
    """A failed probe, a hook or an operator may quote a variable's value, such as the URL of a database.

    >>> without_passwords("Readiness probe failed: cannot reach postgres://app:hunter2@db:5432")
    'Readiness probe failed: cannot reach postgres://app:***@db:5432'
    """
    return _URL_PASSWORD.sub(rf"\1{MASK}", message) if "@" in message else message


def excerpt(text: str, limit: int) -> str:
    """The first `limit` characters. Masked before it is cut, or a password could lose the @ that it is known by."""
    return without_passwords(text[: limit + _PAST_THE_CUT])[:limit]


def masked(text: str) -> str:
    lines: list[str] = []
    in_key = False
    for line in text.splitlines():
        boundaries = _PRIVATE_KEY_LINE.findall(line)
        if boundaries or in_key:
            in_key = boundaries[-1] == "BEGIN" if boundaries else True
            if lines[-1:] != [MASK]:
                lines.append(MASK)
        else:
            lines.append(_masked_line(_COLOUR.sub("", line[:_LONGEST_SEARCHED])))
    return "\n".join(lines)


def last_lines(text: str, count: int) -> str:
    """Masked, and then cut to size: a credential that was cut first might not be known for one."""
    lines = [line.rstrip() for line in masked(text).split("\n") if line.strip()][-count:]
    lines = [line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…" for line in lines]
    while sum(len(line) + 1 for line in lines) > _LONGEST_TAIL:
        del lines[0]
    return "\n".join(lines)


def _masked_line(line: str) -> str:
    for credential in _CREDENTIALS:
        line = credential.sub(rf"\1{MASK}", line)
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], line)


def _looks_random(word: str) -> bool:
    """A key in Base64 or hexadecimal, unlike a path or the name of a class."""
    if _HEXADECIMAL.search(word):
        return True
    digits, capitals = sum(map(str.isdigit, word)), sum(map(str.isupper, word))
    has_small_letters = any(map(str.islower, word))
    return digits > 0 and has_small_letters and capitals >= len(word) / 5
