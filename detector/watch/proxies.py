"""Chooses a proxy from the environment by Go's rules, so that we take the way that kubectl takes.

aiohttp's `trust_env` knows neither SOCKS nor address ranges, and also sends whatever password `~/.netrc` has.
"""

import ipaddress
import os

from yarl import URL

from detector.watch.kubeconfig import UnusableError

SOCKS_SCHEMES = ("socks5", "socks5h")


def proxy_for(server: str, configured: str | None = None) -> URL | None:
    """Returns the proxy for a server, if any. A kubeconfig's `proxy-url` overrides the environment."""
    if configured:
        return _parsed(configured, "proxy-url")
    url = URL(server)
    variable = f"{url.scheme.upper()}_PROXY"
    proxy = _variable(variable)
    if not proxy or _is_exempt(url):
        return None
    return _parsed(proxy if "://" in proxy else f"http://{proxy}", variable)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parsed(proxy: str, source: str) -> URL:
    """Parses a proxy's URL. The errors do not quote it, since it may hold a password."""
    try:
        url = URL(proxy)
    except ValueError:
        raise UnusableError(f"{source} is not a URL") from None
    if url.scheme not in ("http", "https", *SOCKS_SCHEMES) or not url.host:
        raise UnusableError(f"{source} must be an http://, https:// or socks5:// URL")
    return url


def _is_exempt(url: URL) -> bool:
    host = (url.host or "").lower()
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    entries = (entry.strip().lower() for entry in _variable("NO_PROXY").split(","))
    return any(_covers(entry, host, url.port) for entry in entries if entry)


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether a NO_PROXY entry covers the host. An entry is `*`, a range, or an address or domain with any port."""
    if entry == "*":
        return True
    address = _address(host)
    if "/" in entry:
        try:
            return address is not None and address in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    name, colon, only_port = entry.rpartition(":")
    if not colon or _address(entry):
        name, only_port = entry, ""
    if only_port and only_port != str(port):
        return False
    if address:
        return address == _address(name)
    name = name.removeprefix("*")
    if name.startswith("."):  # subdomains only
        return host.endswith(name)
    return host == name or host.endswith(f".{name}")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
