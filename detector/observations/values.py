"""All that is taken from a value in a pod template: a digest, and the hosts and ports that it names.

Where a value could be read in two ways, and one of them would let part of a password out, it gives no address.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from detector.observations.digests import digest
from detector.observations.facts import Address, Variable

_LONGEST_SEARCHED = 8192  # a longer value is a script or a document
_MOST_ADDRESSES = 16
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
# Other schemes may put a bucket, a path or a token where the host goes, as `slack://TOKEN` does. They need a port.
_SCHEME_WITH_HOST = re.compile(
    r"(?:https?|wss?|h2c|grpcs?|tcp|udp|tls|ssl|dns|s?ftp|ssh|smtps?|ldaps?|thrift|otlp|hdfs|spark"
    r"|postgres(?:ql)?|pgsql|mysql2?|mariadb|sqlserver|mssql|oracle|cockroachdb|clickhouse|cassandra|couchbase"
    r"|mongodb|neo4j|bolt|elasticsearch|etcd|zookeeper|rediss?|valkeys?|sentinel|memcached?"
    r"|(?:py)?amqps?|mqtts?|stomp|nats|kafka|plaintext|pulsar)(?:\+.+)?",  # as in postgresql+asyncpg
    re.IGNORECASE,
)
_OWN_HOSTS = frozenset({"localhost", "127.0.0.1", "0.0.0.0"})
_LOWEST_PORT = 21  # FTP's; `redis:7` is an image
# The default ports of common servers, without those that people also choose as a PIN, such as 1234, 2000 or 8888.
_WELL_KNOWN_PORTS = frozenset(
    {
        *(80, 443, 3000, 5000, 8000, 8080, 8081, 8443, 9000, 9090, 50051),  # HTTP and gRPC
        *(1433, 1521, 3306, 5432, 6432, 7687, 8086, 8123, 9042, 9200, 9300, 26257, 27017),  # databases
        *(2181, 2379, 6379, 6380, 8200, 8500, 11211, 26379),  # caches and coordination
        *(25, 465, 587, 1883, 4222, 5671, 5672, 6650, 7233, 9092, 9093, 9094, 29092, 61616),  # mail and queues
        *(3100, 4317, 4318, 6831, 8125, 8126, 9411, 14250, 14268, 24224),  # telemetry
    }
)
_CLUSTER_HOST = re.compile(r"\.svc(?:\.|$)")

_ADDRESS_WORDS = ("host", "hostname", "addr", "address", "endpoint", "server", "broker")
_ADDRESS_NAME = re.compile(rf"(?:^|[_.-]|PG|DB)(?:{'|'.join(_ADDRESS_WORDS)})(?:E?S)?$", re.IGNORECASE)
# A line with an address has a URL, a port or one of those words.
_URL_OR_PORT = re.compile(rb":[/0-9]")
_WORDS_SOUGHT = (b"host", b"addr", b"endpoint", b"server", b"broker")  # the others begin with one of these
# An argument gives an address only with a port, with a name in the cluster, or as the likes of `--db-host=db`.
_SIGN_IN_AN_ARGUMENT = re.compile(r":|\.svc|host=", re.IGNORECASE)
_HOST_NAME = re.compile(r"(.+)HOST(?:NAME)?", re.IGNORECASE)
_PORT_NUMBER = re.compile(r"[0-9]{1,5}")
_SECRET_NAME = re.compile(r"(?:PASS|PASSWORD|PASSWD|PASSPHRASE|PWD|SECRET|TOKEN|KEY|PW|(?<![A-Z])PIN)$", re.IGNORECASE)
_NO_ADDRESS_NAME = re.compile(r"PASS|PWD|SECRET|TOKEN|KEY|AUTH|CRED|USER|LOGIN|ACCOUNT|ADMIN|IMAGE", re.IGNORECASE)
_SERVER_NAME = re.compile(r"(?:^|[_.-])(?:URL|URI|SERVICE|SVC|UPSTREAM|BACKEND|TARGET)S?$", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)\.?(?::(\d{1,5}))?", re.IGNORECASE | re.ASCII)
# A URL starts a word, perhaps as an option's value. One inside another's query is part of that query.
_URL_START = re.compile(
    r"""(?:^|[\s,;"'(\[])(?:[\w.-]{1,80}=)?(?:jdbc:)?([a-z][a-z0-9+.-]{0,30})://""", re.IGNORECASE | re.ASCII
)
_URL_END = re.compile(r"""[\s;"')\]]""")
_OPTION = re.compile(r"[;,&][^;,&=]*=")  # as in sqlserver://db:1433;password=...
_COMMAND_OPTION = re.compile(r"--?([a-z][\w.-]{0,80})(?:=(.*))?", re.IGNORECASE | re.ASCII | re.DOTALL)
_SHELL_OPTION = re.compile(r"-[a-z]{0,4}c")  # what follows is a script, as in `sh -ec`
_OPTION_FOR_A_HOST = re.compile(r".[_.-]host$", re.IGNORECASE)
_OWN_ADDRESS_NAME = re.compile(r"listen|bind|advertis|public|external|virtual|allow", re.IGNORECASE)
_FILE_NAME = re.compile(r"\.\w{1,12}$|file$", re.IGNORECASE)  # app.yaml, Caddyfile
_LONGEST_FILE = 65536
# A line of YAML, JSON, TOML, a properties file or a proxy's configuration.
_SETTING = re.compile(r"""(?:- |export )?["']?([\w.-]{1,80})["']?(\s{0,40}[:=]\s{0,40}|\s{1,40})(.+)""", re.ASCII)


def variable(workload: str, name: str, value: str) -> Variable:
    return Variable(name, digest(workload, name, value), addresses=addresses_in_variable(name, value))


def port_variable(name: str) -> str | None:
    """Returns, in upper case, the name of the variable with a host's port: `DB_PORT` for `DB_HOST`.

    A bare `PORT` is the one that the program itself listens on.
    """
    named = _HOST_NAME.fullmatch(name)
    return f"{named[1].upper()}PORT" if named else None


def with_its_port(host: Variable, settings: Mapping[str, str]) -> Variable:
    """Returns a variable such as `DB_HOST` with the port that `DB_PORT` gives it.

    `settings` are the container's values, by name in upper case.
    """
    name = port_variable(host.name)
    port = settings.get(name, "").strip() if name else ""
    if not _PORT_NUMBER.fullmatch(port) or not 0 < int(port) < 65536:
        return host
    addresses = tuple(Address(address.host, address.port or int(port)) for address in host.addresses)
    return structs.replace(host, addresses=addresses)


def addresses_in_variable(name: str, value: str) -> tuple[Address, ...]:
    if _SECRET_NAME.search(name):
        return ()
    if "\n" in value and _FILE_NAME.search(name):
        return _addresses_in_file(value)
    return _addresses_in_value(name, value)


def _addresses_in_file(text: str) -> tuple[Address, ...]:
    """Reads each line of a file of settings as a variable."""
    if len(text) > _LONGEST_FILE:
        return ()
    lines = (line.strip() for line in _lines_worth_reading(text))
    found = (address for line in lines if not line.startswith(("#", "//", ";")) for address in _addresses_in_line(line))
    return tuple(dict.fromkeys(found))[:_MOST_ADDRESSES]


def _lines_worth_reading(text: str) -> Iterator[str]:
    """Yields the lines that have a sign of an address. Few have, so the text is searched as a whole."""
    lowered = text.encode("ascii", errors="replace").lower()  # a byte for each character, which `str.lower` is not
    signs = [sign.start() for sign in _URL_OR_PORT.finditer(lowered)]
    for word in _WORDS_SOUGHT:
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            signs.append(at)
    end = 0
    for at in sorted(signs):
        if at >= end:
            start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
            yield from text[start:end].splitlines()


def _addresses_in_line(line: str) -> tuple[Address, ...]:
    setting = _SETTING.fullmatch(line)
    if setting is None or setting[3].startswith("//"):  # a URL by itself
        return addresses_in_urls(line)
    name, value = setting[1], setting[3].rstrip(",;").strip("\"'")
    is_assigned = not setting[2].isspace()  # else `server foo` may be prose
    is_upstream = name.endswith("_pass") and not is_assigned  # nginx's `proxy_pass`
    if _SECRET_NAME.search(name) and not (is_upstream and "://" in value):
        return ()
    addresses = _addresses_in_value(name, value)
    return tuple(each for each in addresses if is_assigned or each.port)


def _addresses_in_value(name: str, value: str) -> tuple[Address, ...]:
    if "://" in value:
        return addresses_in_urls(value)
    if len(value) > _LONGEST_SEARCHED:
        return ()
    if _ADDRESS_NAME.search(name):
        return _addresses(value.strip())
    if ":" not in value:
        return ()
    # Elsewhere `admin:1234` looks just like `redis:6379`, so something must show that it is an address.
    addresses = tuple(address for address in _addresses(value.strip()) if (address.port or 0) >= _LOWEST_PORT)
    if _SERVER_NAME.search(name):
        return addresses
    if _NO_ADDRESS_NAME.search(name):
        return ()
    return tuple(filter(_is_plainly_a_server, addresses))


def addresses_in_command(words: Sequence[str]) -> tuple[Address, ...]:
    """Returns the addresses in a container's command and arguments: its URLs, and the likes of `--db=db:5432`."""
    found = [address for word in words if "://" in word for address in addresses_in_urls(word)]
    plain = list(_words_of_scripts(words))
    for previous, word in zip(["", *plain], plain, strict=False):
        if "://" not in word and len(found) < _MOST_ADDRESSES:
            found += _addresses_in_argument(previous, word)
    return tuple(dict.fromkeys(found))


def _words_of_scripts(words: Sequence[str]) -> Iterator[str]:
    """Yields the words, with a shell's script split up. What it has in quotes may be a password, so there it ends."""
    for previous, word in zip(["", *words], words, strict=False):
        if _SHELL_OPTION.fullmatch(previous) and len(word) <= _LONGEST_SEARCHED:
            yield from (each.rstrip(";") for each in re.split(r"""["'\\]""", word, maxsplit=1)[0].split())
        else:
            yield word


def _addresses_in_argument(previous: str, word: str) -> list[Address]:
    """Reads an argument as a variable that is named by its option, or else by the word before it."""
    if not _SIGN_IN_AN_ARGUMENT.search(word):
        return []
    if option := _COMMAND_OPTION.fullmatch(word):
        name, value = option[1], option[2] or ""
    elif option_before := _COMMAND_OPTION.fullmatch(previous):
        name, value = option_before[1], word
    else:
        name, value = previous, word
    is_a_letter = len(name) == 1  # `-u` and `-p` do not say what they are for
    if is_a_letter or _NO_ADDRESS_NAME.search(name) or _OWN_ADDRESS_NAME.search(name):
        return []
    # A bare word is a host only in the likes of `--db-host=db`. After `--server` it may be anything.
    is_a_host = option is not None and _OPTION_FOR_A_HOST.search(name) is not None
    addresses = addresses_in_variable(name, value)
    return [each for each in addresses if is_a_host or each.port or _CLUSTER_HOST.search(each.host)]


def _is_plainly_a_server(address: Address) -> bool:
    """Returns whether `host:port` cannot be `user:password`. A dot does not tell: `jo.doe` is a user."""
    return address.port in _WELL_KNOWN_PORTS or _CLUSTER_HOST.search(address.host) is not None


def addresses_in_urls(text: str) -> tuple[Address, ...]:
    if len(text) > _LONGEST_SEARCHED:
        return ()
    _, *parts = _URL_START.split(text.replace("dns:///", "dns://"))  # as gRPC names a target
    urls = list(zip(parts[::2], parts[1::2], strict=True))
    # What looks like a URL before an @ may be the start of a password, and one after a ? part of a query.
    first = max((index for index, (_, rest) in enumerate(urls) if "@" in rest), default=0)
    last = min((index for index, (_, rest) in enumerate(urls) if "?" in rest), default=len(urls))
    found: list[Address] = []
    for scheme, rest in urls[first : last + 1]:
        addresses = _addresses(_hosts_of_url(rest), _DEFAULT_PORTS.get(scheme.lower()))
        found += [address for address in addresses if address.port or _SCHEME_WITH_HOST.fullmatch(scheme)]
    return tuple(dict.fromkeys(found))[:_MOST_ADDRESSES]


def _hosts_of_url(rest: str) -> str:
    """Returns the part of a URL that holds its hosts, or nothing if a password could be taken for that.

    `rest` is all that follows the `://`.
    """
    authority = re.split(r"[/?#\s]", rest, maxsplit=1)[0]
    if "@" in rest[len(authority) :]:
        return ""  # a password with a slash in it, or a path with an @: there is no telling
    login, _, hosts = authority.rpartition("@")
    if _OPTION.search(login):
        return ""  # the @ may be within that option's value
    return _URL_END.split(hosts, maxsplit=1)[0]


def _addresses(text: str, default_port: int | None = None) -> tuple[Address, ...]:
    """Parses `host[:port]`, or several with commas between.

    If any part is something else, returns none: so may the rest be.
    """
    found = []
    for part in text.split(","):
        match = _HOST_AND_PORT.fullmatch(part.strip())
        if match is None or match[1].isdecimal():
            return ()
        host, port = match[1].lower(), int(match[2]) if match[2] else default_port
        if port is not None and not 0 < port < 65536:
            return ()
        if host not in _OWN_HOSTS and host not in ("true", "false"):
            found.append(Address(host, port))
    return tuple(found[:_MOST_ADDRESSES])
