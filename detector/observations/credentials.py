"""Finds credentials in a text by their usual forms, and replaces them with `***`.

Rules read these texts and people need them, so only the credential goes: names, hosts and image digests stay. A secret
that nothing marks as one, such as an ordinary word on its own, cannot be found.

Every pattern is anchored at the start of a word or is bounded, so that time grows in step with the text.
"""

import base64
import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from detector.observations.escapes import ESCAPE_HINTS, unescaped_parts
from detector.observations.secret_names import NAME_HINTS, Secrecy, looks_secret, opens_an_error, secrecy_of

MASK = "***"
COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}[A-Za-z]")

_Span = tuple[int, int]

_FLAGS = re.IGNORECASE | re.ASCII
_MOST_PASSES = 8  # a mask can bring a second credential to light; real texts need two passes


def masked(text: str) -> str:
    """Returns the text without its credentials. Masking it again changes nothing.

    >>> masked("Readiness probe failed: cannot reach postgres://app:hunter2@db:5432")
    'Readiness probe failed: cannot reach postgres://app:***@db:5432'
    """
    return _masked(text, is_output=False) if _ANY_HINT.search(text.lower()) else text


def masked_output(text: str) -> str:
    """Returns a container's own output without its credentials, the users beside them, and any long random word."""
    return _masked(text, is_output=True)


def _masked(text: str, *, is_output: bool) -> str:
    plain = result = COLOUR.sub("", text) if "\x1b" in text else text  # a colour can part a name from its value
    for _ in range(_MOST_PASSES):
        spans = [*_credentials(result), *_escaped_credentials(result), *(_suspect_words(result) if is_output else ())]
        before, result = result, _replace(result, spans)
        if result == before:
            break
    return text if result == plain else result


def _replace(text: str, spans: list[_Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= end:
            continue
        if start > position or not pieces:
            pieces += text[position:start], MASK
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _escaped_credentials(text: str) -> Iterator[_Span]:
    for part in unescaped_parts(text):
        yield from ((part.origins[start], part.origins[end]) for start, end in _credentials(part.text))


def _credentials(text: str) -> Iterator[_Span]:
    """Finds every form. Looking for a form's hints costs far less than its pattern, which is compiled on first use."""
    hints = set(filter(text.lower().__contains__, _HINTS))
    if not hints:
        return
    if "@" in hints:
        yield from _logins(text)
    if "private key" in hints:
        yield from _private_keys(text)
    if "basic " in hints:
        yield from (found.span(1) for found in _BASIC.finditer(text) if _encodes_a_login(found[1]))
    if "?" in hints:
        yield from (found.span(1) for found in _LONG_PARAMETER.finditer(text) if _is_mixed(found[1]))
    if "secret" in hints and _KIND_SECRET.search(text):
        yield from (found.span(1) for found in _DATA.finditer(text))
    if not hints.isdisjoint(NAME_HINTS):
        yield from _named_values(text)
        yield from _refused_values(text)
    for own_hints, pattern in _SELF_EVIDENT:
        if not hints.isdisjoint(own_hints):
            yield from (found.span(1) for found in re.finditer(pattern, text, re.ASCII))
    for program in _PROGRAMS:
        if not hints.isdisjoint(program.hints):
            yield from _values_after(re.compile(program.option), text)


# Where a value ends.

_OPENING_QUOTE = re.compile(r"""(\\{0,7})["'`]""")
_QUOTE_OR_LINE_END = re.compile(r"""(?<!\\)(\\*+)(["'`])|\n""")
_WORD = re.compile(r"\S*")
_QUERY_VALUE = re.compile(r"""[^\s&"]*""")
_PUNCTUATION = "\"'`\\,;:)]}"  # of the sentence around a value
_ALREADY_MASKED = re.compile(r"\*\*\*(?![\w*])")


def _value_at(text: str, start: int, unquoted: re.Pattern[str] = _WORD) -> _Span:
    """Returns where the value that begins at `start` lies, without its quotes. An open quote runs to the line's end."""
    if opening := _OPENING_QUOTE.match(text, start):
        # A quote within the value has more backslashes than the one that opened it, however often it was escaped.
        for found in _QUOTE_OR_LINE_END.finditer(text, opening.end()):
            if found[0] == "\n":
                return opening.end(), found.start()
            if found[2] == opening[0][-1] and len(found[1]) <= len(opening[1]):
                return opening.end(), found.start()
        return opening.end(), len(text)
    if _ALREADY_MASKED.match(text, start):
        return start, start + len(MASK)
    word = unquoted.match(text, start)
    return start, start + len(word[0].rstrip(_PUNCTUATION) if word else "")


def _values_after(pattern: re.Pattern[str], text: str) -> Iterator[_Span]:
    position = 0
    while found := pattern.search(text, position):
        span = _value_at(text, found.end())
        yield span
        position = span[1]


# A user and a password before an @.

_WORD_WITH_AT = re.compile(r"""(?<![^\s"])[^\s"@]*+@[^\s"]*+""")
_IMAGE_DIGEST = re.compile(r"@(?:sha\d+|blake3):")
_URL_USER = re.compile(r"://([^/:\[]{0,300}+):")
_URL_LONE_USER = re.compile(r"://([^/:@]{1,2000}+)@(?!sha\d+:)")
_PORT = re.compile(r"(\d{1,5})([/?#;,')])")
_SCHEME_WITH_PATHS = re.compile(r"(?:https?|wss?|docker|oci)$", _FLAGS)
_HOST_AND_PORT = re.compile(r"@[\w.-]{1,253}:\d")
_DSN_USER = re.compile(r"(?<![\w.-])[\w.-]{1,64}+:(?!//)")
_DSN_HOST = re.compile(r"@(?:(?:tcp[46]?|unix)?\(|[\w.-]{1,253}+(?::\d|/))")
_LONGEST_USER = 19  # a longer user in a URL is a token


def _logins(text: str) -> Iterator[_Span]:
    for word in _WORD_WITH_AT.finditer(text):
        for start, end in _logins_in_word(word[0]):
            yield word.start() + start, word.start() + end


def _logins_in_word(word: str) -> Iterator[_Span]:
    """Finds passwords up to the last @, since a password may have one too."""
    at = word.rfind("@")
    while at >= 0 and _IMAGE_DIGEST.match(word, at):
        at = word.rfind("@", 0, at)
    if at < 0:
        return
    if "://" not in word:
        if _DSN_HOST.match(word, at) and (user := _DSN_USER.search(word, 0, at)):
            yield user.end(), at
        return
    yield from (user.span(1) for user in _URL_LONE_USER.finditer(word) if _is_token(user[1]))
    for user in _URL_USER.finditer(word, 0, at):
        is_host = "@" in user[1] and user.start(1) + user[1].rfind("@") == at
        if not is_host and not _is_followed_by_port(user, at):
            if word.startswith(("@", "x-oauth-basic@"), user.end()) or looks_secret(user[1], shortest=_LONGEST_USER):
                yield user.span(1)
            yield user.end(), at
            return


def _is_token(user: str) -> bool:
    return len(user) > _LONGEST_USER or looks_secret(user, shortest=8)


def _is_followed_by_port(user: re.Match[str], at: int) -> bool:
    """Tells `http://api:8080/users/jo@example.com` from `postgres://app:12/34@db`."""
    port = _PORT.match(user.string, user.end())
    if port is None or _HOST_AND_PORT.match(user.string, at):
        return False
    if port[2] != "/":
        return True
    scheme = user.string[max(0, user.start() - 8) : user.start()]
    return _SCHEME_WITH_PATHS.search(scheme) is not None and int(port[1]) >= 80  # no web server listens lower


# A value after a name such as `password`.

_Q = r"""\\{0,7}["']"""
_NAME = re.compile(r"(?<![\w.-])[\w.-]++")
_LONGEST_NAME = 100
# What may stand between a name and its value. The first that fits is taken.
_LINK = re.compile(
    rf"""
      (?P<listed> (?:{_Q})? ,? \s{{1,40}}+ (?:{_Q})? value (?:{_Q})? \s?[:=]\s?     # a variable in a pod's spec
                | (?:{_Q})? , (?:{_Q})? value (?:{_Q})? : )
    | (?P<assigned> (?:{_Q})? \]? (?: [ ]{{1,3}}(?:=>|:=|==?)[ ]{{0,3}} | =>[ ]? | :?= )
                  | {_Q} [ ]? : [ ]? (?: \[ | \[\]string\{{ )? (?={_Q})             # JSON; headers have lists
                  | {_Q} : (?=\d)
                  | (?:{_Q}>>)? (?: , | [ ]=>[ ] ) << (?={_Q})                      # Erlang
                  | : [ ] [|>][+-]? \n [ ]{{1,40}}                                  # a block in YAML
                  | \]? : [ ] invalid [ ] value : [ ] (?={_Q}) )                    # the API server's validation
    | (?P<element> > )
    | (?P<paired> {_Q} (?: ,[ ]? | [ ] ) (?={_Q}) )
    | (?P<colon> : \[ (?=\w)                                                        # a header in a Go map
               | (?:{_Q})? : (?!//) [ \t]{{0,40}}+ )
    | (?P<spaced> [ ] (?: is [ ] )? )
    """,
    _FLAGS | re.VERBOSE,
)
_SCHEME = re.compile(r"(?:\[|\[?(?:bearer|basic|token|digest|negotiate|ntlm|apikey|bot) )?", _FLAGS)
_OTHER_SCHEME = re.compile(r"[A-Za-z][A-Za-z-]{1,30}+ ")
_LOGIN = re.compile(r"\w{1,64}+[:/](\S+)")
_FOLDER = re.compile(r"(?:/[a-z][a-z._-]*+)*+/?")
_NAMESPACED_NAME = re.compile(r"[a-z][a-z0-9-]*/[a-z][a-z0-9.-]*")  # as controllers log a Secret
_ELEMENT_TEXT = re.compile(r"[^<\n]*")
_COOKIES = re.compile(r"[^\s;\"]*(?:; ?[^\s;\"=]++=[^\s;\"]*)*")
_STARTS_A_SETTING = re.compile(r"""(?:^|[\n{\[,"']|\\n|-H)[ \t-]{0,40}\Z""")


def _named_values(text: str) -> Iterator[_Span]:
    position = 0
    for name in _NAME.finditer(text):
        if name.start() < position:
            continue
        secrecy = secrecy_of(name[0][-_LONGEST_NAME:])
        if secrecy is None or not (link := _LINK.match(text, name.end())):
            continue
        span = _value_of(name, link)
        is_long = span[1] - span[0] > _LONGEST_NAME
        if is_long:
            position = span[1]  # to look for its end again from each name within it would take quadratic time
        if _is_credential(name, secrecy, link, span) or (is_long and _has_name_hint(text[span[0] : span[1]])):
            yield span


def _has_name_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, NAME_HINTS))


def _value_of(name: re.Match[str], link: re.Match[str]) -> _Span:
    text, start, lowered = name.string, link.end(), name[0].lower()
    if link.lastgroup == "element":
        return _value_at(text, start, _ELEMENT_TEXT)
    if _is_in_query(name):
        return _value_at(text, start, _QUERY_VALUE)
    if lowered.endswith("cookie"):
        return _value_at(text, start, _COOKIES)
    if lowered.endswith("authorization"):
        return _authorization_at(text, start)
    return _value_at(text, start)


def _authorization_at(text: str, start: int) -> _Span:
    """Returns the credential after a well-known scheme. Any other scheme is included, since it may be the secret."""
    if (scheme := _SCHEME.match(text, start)) and scheme[0]:
        return _value_at(text, scheme.end())
    if scheme := _OTHER_SCHEME.match(text, start):
        token_start, token_end = _value_at(text, scheme.end())
        if looks_secret(text[token_start:token_end]):
            return start, token_end
    return _value_at(text, start)


def _is_in_query(name: re.Match[str]) -> bool:
    return name.string.endswith(("?", "&"), 0, name.start()) or name[0].startswith("u0026")  # Go's JSON for &


def _is_credential(name: re.Match[str], secrecy: Secrecy, link: re.Match[str], span: _Span) -> bool:
    text, how = name.string, link.lastgroup
    value = text[span[0] : span[1]]
    is_quoted = text.endswith(('"', "'", "`"), link.end(), span[0])
    is_option = name[0].startswith("-")
    if value in ("", "true", "false", "null", "nil", "<nil>"):
        return False
    if how == "assigned" and _is_in_query(name):
        return secrecy is not Secrecy.DOUBTFUL or not _NAMESPACED_NAME.fullmatch(value)
    if secrecy is Secrecy.DOUBTFUL:
        if how == "spaced" and not is_option:
            return False
        if name[0].lower().endswith("auth") and (login := _LOGIN.fullmatch(value)) and looks_secret(login[1]):
            return True
        return looks_secret(value, shortest=16) or _encodes_a_login(value)
    if name[0] == "PWD" and _FOLDER.fullmatch(value):
        return False  # the shell's, and not ODBC's
    if how == "element":
        return text.endswith("<", 0, name.start()) and text.startswith("</", span[1])
    if how in ("assigned", "listed"):
        return not (name[0].lower() == "secret" and _NAMESPACED_NAME.fullmatch(value))
    if how == "paired":
        return is_option or text.endswith(("('", '("', "['", '["'), 0, name.start())
    if how == "spaced":
        if is_option:
            return not value.startswith("-") and not opens_an_error(text, span[0])
        if secrecy is Secrecy.PASSWORD:
            return is_quoted or looks_secret(value)
        return name[0].lower().endswith(("token", "key")) and looks_secret(value, shortest=8 if is_quoted else 12)
    return _is_credential_after_colon(name, secrecy, span, is_quoted=is_quoted)


def _is_credential_after_colon(name: re.Match[str], secrecy: Secrecy, span: _Span, *, is_quoted: bool) -> bool:
    """Tells a setting, as in `token: abc`, from a chain of errors, as in `failed to fetch token: 401`."""
    text = name.string
    value = text[span[0] : span[1]]
    if text.endswith(": ", 0, span[0]) and opens_an_error(text, span[0]):
        return False
    if not is_quoted and value.startswith(("{", "[", "map[")):
        return False  # a structure, whose own names tell
    if _names_a_setting(name, secrecy):
        return True
    is_part_of_a_chain = text.startswith(": ", span[1])  # as `oauth2` and `EC2RoleRequestError` are
    return looks_secret(value, shortest=20 if is_part_of_a_chain else 6)


def _names_a_setting(name: re.Match[str], secrecy: Secrecy) -> bool:
    """Returns whether a name before a colon is that of a setting, and not the last word of a phrase."""
    text = name.string
    if text[name.end()] != ":" or text.endswith(("/", ":"), 0, name.start()):
        return False  # the name of an object, as in `secret "db-password": gone` or `shop/db-password: gone`
    if not name[0].islower() and not name[0].istitle():
        return True  # DB_PASSWORD, apiKey
    if secrecy is Secrecy.PASSWORD and "-" not in name[0]:
        return True
    if "_" in name[0] or name[0].startswith("X-") or name[0] in ("Authorization", "Cookie", "Set-Cookie"):
        return True
    return _STARTS_A_SETTING.search(text, max(0, name.start() - 42), name.start()) is not None


# A value that a parser of settings refuses, and quotes before its name or in a later clause.

_REFUSALS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"invalid value (?P<value>\S.{0,200}?) for (?:[a-z]{1,20} )?[\\\"']{0,8}(?P<name>[\w.-]{1,100})",
        r"assigning (?P<name>\w{1,100}) to \w{1,100}: converting (?P<value>'.{1,200}?') to ",
    )
]


def _refused_values(text: str) -> Iterator[_Span]:
    for pattern in _REFUSALS:
        for found in pattern.finditer(text):
            if secrecy_of(found["name"].rstrip(".")) in (Secrecy.PASSWORD, Secrecy.SECRET):
                yield _value_at(text, found.start("value"))


# Forms that need no name. Each has its hints, and a pattern whose first group is the credential.

_NO_PORT = r"""(?![$<{]|tcp:|\d++[\s\\"'])([^\s"'\\]{1,200}+)"""  # nor a placeholder, nor a Service's variable
_SELF_EVIDENT = [
    (hints.split("|"), pattern)
    for hints, pattern in (
        ("eyj", r"(?<![\w-])(eyJ[\w-]{8,}+(?:\.[\w-]++){0,4}=*)"),  # a JSON Web Token, or other JSON in Base64
        ("ls0tls1", r"(LS0tLS1[\w+/]{20,}+=*)"),  # PEM in Base64, as in a kubeconfig
        ("bearer ", r"(?i:\bbearer )(?=[\w.~+/-]{0,40}[\d_-]|[a-zA-Z]{1,40}[A-Z])([\w.~+/-]{8,}+=*)"),
        ("akia|asia", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
        ("aiza|ya29|gocspx", r"\b(AIza[\w-]{30,}|(?:ya29\.|GOCSPX-)[\w.-]{20,})"),
        (
            "ghp_|gho_|ghu_|ghs_|ghr_|_pat_|k_live_|k_test_|whsec_|_v1_|glsa_|shpat_|npm_|hf_",
            r"\b((?:gh[pousr]|github_pat|[sr]k_(?:live|test)|whsec|dckr_pat|do[opr]_v1|glsa|shpat)_[\w-]{10,}"
            r"|(?:npm|hf)_[A-Za-z0-9]{30,})",
        ),
        # Objects have names like these too, but never with a capital, and seldom with so long a part.
        (
            "xox|xapp|glpat|glrt|gldt|sk-|pypi-|age-secret",
            r"(?<![\w.-])((?:xox[a-z]|xapp|glpat|glrt|gldt|sk|pypi|AGE-SECRET-KEY)-"
            r"(?=[\w-]{0,80}(?:[A-Z]|\w{20}))[\w-]{16,})",
        ),
        ("hvs.|hvb.|hvr.|sg.|sha256~", r"\b(hv[sbr]\.[\w-]{20,}|SG\.[\w-]{16,80}\.[\w-]{16,}|sha256~[\w-]{20,})"),
        # Addresses that are their own password.
        ("hooks.slack", r"hooks\.slack\.com/\w{1,20}/([\w/]+)"),
        ("webhook", r"(?:discord(?:app)?\.com/api/webhooks|office\.com/webhook\w{0,2})/([\w/@-]+)"),
        ("/bot", r"/bot(\d{5,16}:[\w-]{20,})"),
        ("jdbc:oracle", r"jdbc:oracle:\w{1,10}:[^\s/@]{1,64}/(\S{1,200})@"),
        ("&p=", r"""[?&]u=[^\s&]{1,64}+&p=([^\s&"]+)"""),
        # A URL parser takes a password with a / or # in it for a port, and quotes it without the @.
        ("invalid port", rf"""://[^\s/:@"]{{0,64}}+:{_NO_PORT}\\{{0,7}}": invalid port"""),
        (
            "invalid port|port could",
            rf"""(?:invalid port \\{{0,7}}":|Port could not be cast to [a-z ]{{1,20}}'){_NO_PORT}""",
        ),
        # The content of a Secret, as an error about a patch quotes it.
        ("stringdata", r"""stringData\\{0,7}"?: ?(?:\{|map\[)([^}\]\n]+)"""),
    )
]
_KIND_SECRET = re.compile(r"\b[Kk]ind\W{1,20}Secret\b")
_DATA = re.compile(r"""\bdata\\{0,7}"?: ?(?:\{|map\[)([^}\]\n]+)""")
_LONG_PARAMETER = re.compile(r"[?&][\w.-]{1,64}+=([\w+-]{24,}+(?:=|%3D){0,2})(?![\w%./])", re.ASCII)
_BASIC = re.compile(r"\bbasic ([a-z0-9+/]{4,}+={0,2})", _FLAGS)
_PRIVATE_KEY = re.compile(r"-----(BEGIN|END) [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----")
_BASE64_AND_LINE_ENDS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n"


def _is_mixed(word: str) -> bool:
    """Returns whether a word has digits and both cases, as a key has, and a digest or an object's name has not."""
    return all(any(map(is_of_sort, word)) for is_of_sort in (str.isdigit, str.isupper, str.islower))


def _encodes_a_login(word: str) -> bool:
    try:
        login = base64.b64decode(word + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _private_keys(text: str) -> Iterator[_Span]:
    """Finds PEM keys, including those whose first or last lines were cut off."""
    start, position = None, 0
    for boundary in _PRIVATE_KEY.finditer(text):
        if boundary[1] == "BEGIN":
            start = boundary.start() if start is None else start
            continue
        if start is None:
            start = position + len(text[position : boundary.start()].rstrip(_BASE64_AND_LINE_ENDS))
        yield start, boundary.end()
        start, position = None, boundary.end()
    if start is not None:
        yield start, len(text)


# Options that only their program shows to be a password. Probes and hooks run these, and the kubelet quotes them.


class _Program(NamedTuple):
    hints: list[str]
    option: str  # a pattern that ends where the password begins


def _program(names: str, option: str) -> _Program:
    return _Program(names.split("|"), rf"(?a)(?:{names})[^\n|;&]{{0,300}}?{option}")


_BEFORE = r"""[\s"']"""
_GAP = r"""(?:\\?["'](?:, ?| )| )(?!-)"""  # between two arguments, in a command line or in a list
_PROGRAMS = (
    _program("mysql|mariadb", rf"{_BEFORE}-p(?=\S)(?![\"'](?:[\s,\]]|$))"),
    _program("redis-cli|valkey-cli|keydb-cli", rf"{_BEFORE}(?:-a|AUTH){_GAP}"),
    _program("mongo|sshpass|cqlsh|rabbitmqadmin|login ", rf"{_BEFORE}-p{_GAP}"),
    _program("sqlcmd|mosquitto_", rf"{_BEFORE}-P{_GAP}"),
    _program("ldapsearch|ldapwhoami", rf"{_BEFORE}-w{_GAP}"),
    _program("curl", r""" -[a-zA-Z]{1,8}u ["']?[^\s:]{0,64}:"""),
    _program("smbclient|rpcclient", r""" (?:-U ?|--user[ =])["']?[^\s%]{1,64}%"""),
    _program("rabbitmqctl", r" (?:add_user|authenticate_user|change_password) \S{1,64} "),
    _program("mc alias set|mc config host add", r" https?://\S{1,200} \S{1,64} "),
    _program("iscsiadm", r"password(?:_in)? (?:-v|--value)[ =]"),
    _program("unknown command", r"""(?i:auth)['`], with args beginning with: """),
    _program("sqlplus", r" \w{1,64}/"),
    _Program(["-u"], r"""(?<![\w-])(?:-u|--(?:proxy-)?user)(?:[ =]|["'], ?)["']?[^\s:]{0,64}:"""),
    _Program(["-u "], r" -u [a-zA-Z]\S{0,64} -p (?!-|\d++\b)"),  # in any program; a number is a port
    _Program(["identified "], r"(?ai)identified (?:with \w{1,40} )?by (?=\\?[\"'])"),
)

_HINTS = (
    "@",
    "?",
    "private key",
    "basic ",
    *NAME_HINTS,
    *(hint for hints, _ in (*_SELF_EVIDENT, *_PROGRAMS) for hint in hints),
)


def _any_of(words: Collection[str]) -> str:
    """Returns a pattern that finds any of the words. It branches a letter at a time, which is three times as fast."""
    if "" in words:
        return ""
    by_first_letter = groupby(sorted(words), lambda word: word[0])
    branches = [re.escape(first) + _any_of([word[1:] for word in group]) for first, group in by_first_letter]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


# Most texts have no hint at all. An escape or a colour could hide one.
_ANY_HINT = re.compile(_any_of([*_HINTS, *ESCAPE_HINTS, "\x1b"]))


# For a container's output only. Kubernetes' own messages are full of ids that look random, and that people need.

_LONG_WORD = re.compile(r"[A-Za-z0-9+/_]{24,}={0,2}")
_MASKED_LOGIN = re.compile(r"://([^\s/:]{0,300}+:\*\*\*)@")
_HEXADECIMAL = re.compile(r"[0-9a-f]{32}")


def _suspect_words(text: str) -> Iterator[_Span]:
    yield from (login.span(1) for login in _MASKED_LOGIN.finditer(text))
    for word in _LONG_WORD.finditer(text):
        if _looks_random(word[0]) and not text.endswith("sha256:", 0, word.start()):
            yield word.span()


def _looks_random(word: str) -> bool:
    """Returns whether a word is a key in Base64 or hexadecimal, unlike a path or the name of a class."""
    if _HEXADECIMAL.search(word):
        return True
    digits, capitals = sum(map(str.isdigit, word)), sum(map(str.isupper, word))
    has_small_letters = any(map(str.islower, word))
    return digits > 0 and has_small_letters and capitals >= len(word) / 5
