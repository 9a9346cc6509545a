"""What a name or a word tells of whether it holds, or is, a credential."""

import functools
import re
from enum import Enum, auto


class Secrecy(Enum):
    PASSWORD = auto()  # its value may be any word
    SECRET = auto()  # as `token` or `secret`, which Kubernetes' errors also use as plain nouns
    DOUBTFUL = auto()  # as `key`, which is more often that of a map or a taint


# Every name that `secrecy_of` knows has one of these in it.
NAME_HINTS = ("pass", "pw", "secret", "token", "cred", "key", "auth", "sig", "session", "cookie", "jwt")

_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KINDS_OF_KEY = (
    "api|access|secret|private|account|license|licence|master|encryption|signing|client|auth|app|routing"
    "|subscription|integration|shared|unseal"
)
_ENDINGS = (
    (Secrecy.PASSWORD, re.compile(r"(?:password|passwd|pass ?phrase|(?:\b|db|require|store|key)pass|pwd|\bpw)$")),
    (
        Secrecy.SECRET,
        re.compile(
            rf"(?:secret|token|credentials?|\bcreds|authorization|cookie|\bjwt|session ?id|(?:{_KINDS_OF_KEY}) ?key"
            r"|(?:basic|cli|master) ?auth|key data|key base)$"
        ),
    ),
    (Secrecy.DOUBTFUL, re.compile(r"\b(?:key|auth|sig|signature|session)$")),
)
# A name such as PASSWORD_FILE says where a credential is, or how it is used.
_ABOUT_A_CREDENTIAL = re.compile(
    r"(?:name|names|namespace|ref|file|path|dir|url|uri|endpoint|host|port|type|ttl|expiry|length|enabled|arn|version"
    r"|count|limit|size|timeout|lifetime|seconds|policy|mode|method|format|provider|issuer|audience)"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OBJECT_OR_ADDRESS = re.compile(r"[a-z0-9]*+(?:[./:_-]++[a-z0-9]++)++/?|[a-z+]++://.*|/.*|\d++[a-zA-Z]{1,2}")
_WORDS_RUN_TOGETHER = re.compile(r"[A-Za-z][a-z]++(?:[A-Z]{1,5}+[a-z]++)*+|[A-Z_]++")
_OPENS_AN_ERROR = re.compile(
    # Words that are a whole error, and words that people also choose as passwords, which count only before more prose.
    r"(?:[1-5]\d\d|yes|no|none|eof|error|required|missing|invalid|empty|unset|expired|forbidden|unauthorized|denied)"
    r"(?=[.,;:)\"']?(?:\s|$))"
    r"|(?:[a-z]{2,30}(?:ed|ing)|an?|the|is|was|has|and|or|not|must|should|may|can|cannot|can't|could|couldn't|does"
    r"|unable|failure|unknown|unbound|bad|wrong|incorrect|too|timeout|context|connection|permission|access|parameter"
    r"|value|field|key|secrets?|tokens?|password|flag|option|serviceaccounts?|pods?|get|post|put|open|read|stat|dial"
    r"|rpc|exit|status|authentication|for|to|in|of|with)(?= (?!-|\w{1,40}=))",
    re.IGNORECASE,
)


@functools.lru_cache(4096)
def secrecy_of(name: str) -> Secrecy | None:
    """Returns how surely a name such as `DB_PASSWORD`, `--api-key` or `clientSecret` holds a credential, if at all."""
    if name.endswith("."):  # the end of a sentence
        return None
    parts = [part.lower() for part in _NAME_PART.findall(name)]
    if secrecy := _secrecy_by_ending(parts):
        return secrecy
    # One more part may follow in a variable's name, as in DB_PASSWORD_PROD.
    if "_" not in name or not parts or _ABOUT_A_CREDENTIAL.fullmatch(parts[-1]):
        return None
    return _secrecy_by_ending(parts[:-1])


def _secrecy_by_ending(parts: list[str]) -> Secrecy | None:
    words = " ".join(parts)
    return next((secrecy for secrecy, ending in _ENDINGS if ending.search(words)), None)


def looks_secret(word: str, shortest: int = 6) -> bool:
    """Returns whether a word is unlike English, and unlike the name of an object, a path or an address."""
    if len(word) < shortest or " " in word:
        return False
    if _UUID.fullmatch(word):
        return True
    if _OBJECT_OR_ADDRESS.fullmatch(word) or _WORDS_RUN_TOGETHER.fullmatch(word):
        return False
    if any(map(str.isdigit, word)):
        return any(map(str.isalpha, word))
    return word.isalpha() or any(sign in word for sign in "!#$%^&*+")


def opens_an_error(text: str, start: int) -> bool:
    """Returns whether an error's words begin at `start`, as after the colon of `password: must not be empty`."""
    return _OPENS_AN_ERROR.match(text, start) is not None
