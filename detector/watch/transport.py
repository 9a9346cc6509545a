"""HTTP sessions that reach a server the way kubectl would, and their failures in plain words."""

import os
import ssl
from typing import Any

import aiohttp
import aiohttp_socks

from detector.watch import tls_buffer
from detector.watch.kubeconfig import UnusableError
from detector.watch.proxies import SOCKS_SCHEMES, proxy_for

_SOCKS_FAILURES = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError)
# A SOCKS proxy that hangs up gives an EOFError.
FAILURES = (aiohttp.ClientError, OSError, EOFError, *_SOCKS_FAILURES)

_SOCKS_PORT = 1080
_READ_BUFFER = 2**18  # for each watch, while the watcher is held up; the API server keeps the rest

tls_buffer.share()


def cluster_session(configuration: Any) -> aiohttp.ClientSession:
    """Opens a session from kubernetes-asyncio's configuration, whose own client has no SOCKS and repeats no header."""
    proxy = proxy_for(configuration.host, configuration.proxy)
    if proxy and proxy.scheme in SOCKS_SCHEMES and configuration.tls_server_name:
        raise UnusableError("tls-server-name cannot be used through a SOCKS5 proxy; put that name in the server's URL")
    return open_session(configuration.host, _cluster_tls(configuration), configuration.proxy)


def _cluster_tls(configuration: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # Python 3.13 asks for extensions that Go does not, and that the authorities of older EKS clusters lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in Go, the authority may be an intermediate one
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    if not configuration.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def open_session(server: str, tls: ssl.SSLContext, proxy_url: str | None = None) -> aiohttp.ClientSession:
    """Opens a session through any proxy. Connections are not limited, because every watch holds one."""
    proxy = proxy_for(server, proxy_url)
    if proxy is None or proxy.scheme not in SOCKS_SCHEMES:
        connector = aiohttp.TCPConnector(ssl=tls, limit=0)
        return aiohttp.ClientSession(connector=connector, proxy=proxy, read_bufsize=_READ_BUFFER)
    connector = aiohttp_socks.ProxyConnector(
        host=proxy.host or "",
        port=proxy.port or _SOCKS_PORT,
        username=proxy.user,
        password=proxy.password,
        rdns=True,  # the cluster's name is often known only beyond the proxy
        ssl=tls,
        limit=0,
    )
    return aiohttp.ClientSession(connector=connector, read_bufsize=_READ_BUFFER)


def explained(error: BaseException) -> str:
    if isinstance(error, aiohttp_socks.ProxyConnectionError | aiohttp.ClientProxyConnectionError):
        return "cannot connect to the proxy"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy refused with HTTP {error.status}"
    if isinstance(error, aiohttp_socks.ProxyError):
        return f"the proxy refused: {error}"
    if isinstance(error, TimeoutError | aiohttp_socks.ProxyTimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its certificate is not trusted ({getattr(error.certificate_error, 'verify_message', 'unknown')})"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"cannot resolve {error.host}"
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno:
        cause = error.os_error
        return f"TLS failed ({cause.reason})" if isinstance(cause, ssl.SSLError) else os.strerror(cause.errno or 0)
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.ClientConnectionError | EOFError):
        return "the connection was cut"
    if isinstance(error, aiohttp.ClientResponseError):  # its own text holds the request's headers
        return "the answer is not HTTP"
    return str(error) or type(error).__name__
