"""What every Kafka client here has in common: how it connects, how it fails and how it is closed."""

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest

from detector.config.kafka import KafkaSettings, KafkaTls
from detector.config.values import Address
from detector.errors import DetectorError
from detector.transport.oauth import NoToken, TokenProvider

# What a client raises when the broker, or the way to it, fails.
FAILURES = (errors.KafkaError, OSError)
# What it raises when the service lacks something that Apache Kafka has.
_UNSUPPORTED = (errors.IncompatibleBrokerVersion, errors.UnsupportedVersionError)
_ADVICE = {
    errors.MessageSizeTooLargeError: "a record is over the topic's size limit: set kafka.maxMessageBytes to that limit",
    # aiokafka has no name for the refusal of a compression type.
    errors.UnknownError: "it gave no known reason. With a managed service, try kafka.compression: gzip or none",
    errors.UnsupportedForMessageFormatError: "it does not take this format: set kafka.compression to gzip or none",
}
_START_TIMEOUT = 45.0  # three requests' worth
_REQUEST_TIMEOUT_MS = 15_000
_DIAGNOSIS_TIMEOUT = 8.0
_CLOSE_TIMEOUT = 3.0


class KafkaUnavailable(DetectorError):
    pass


class KafkaUnsupported(KafkaUnavailable):
    """The service lacks something that the detector needs, so no retry will help."""


def credential_files(settings: KafkaSettings) -> dict[str, bytes]:
    """Returns the content of the files that a client reads only once, by setting."""
    paths = {
        "tls.caFile": settings.tls.ca_file,
        "tls.certFile": settings.tls.cert_file,
        "tls.keyFile": settings.tls.key_file,
        "sasl.passwordFile": settings.sasl.password_file,
    }
    files = {}
    for key, path in paths.items():
        if path:
            try:
                files[key] = Path(path).read_bytes()
            except OSError as error:
                raise KafkaUnavailable(f"kafka.{key}: cannot read {path}: {error.strerror}") from None
    return files


def _security(settings: KafkaSettings) -> dict[str, Any]:
    """Returns a client's TLS and SASL options. The files are read anew, so each client has the current credentials."""
    sasl, files = settings.sasl, credential_files(settings)
    protocol = "SSL" if settings.tls.enabled else "PLAINTEXT"
    options: dict[str, Any] = {"security_protocol": protocol}
    if settings.tls.enabled:
        options["ssl_context"] = _tls_context(settings.tls)
    if not sasl.mechanism:
        return options
    options |= {"security_protocol": f"SASL_{protocol}", "sasl_mechanism": sasl.mechanism}
    stored = files.get("sasl.passwordFile", b"").decode("utf-8-sig", "replace").rstrip("\r\n")
    password = sasl.password.reveal() if sasl.password else stored
    if sasl.mechanism == "OAUTHBEARER":
        return options | {"sasl_oauth_token_provider": TokenProvider(sasl, password)}
    return options | {"sasl_plain_username": sasl.username, "sasl_plain_password": password}


def _tls_context(tls: KafkaTls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")  # never prompt for one
    except OSError as error:
        raise KafkaUnavailable(f"kafka.tls: the files are not usable PEM: {error}") from None
    if tls.insecure_skip_verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def compression(settings: KafkaSettings) -> str | None:
    """Returns the compression type as aiokafka's producer takes it."""
    return None if settings.compression == "none" else settings.compression


@contextlib.asynccontextmanager
async def connected(
    client_type: Any, settings: KafkaSettings, timeout: float = _START_TIMEOUT, **options: Any
) -> AsyncIterator[Any]:
    """Yields a started aiokafka client, and closes it afterwards."""
    client = client_type(
        bootstrap_servers=list(settings.bootstrap_servers),
        client_id="detector",
        request_timeout_ms=_REQUEST_TIMEOUT_MS,
        **_security(settings),
        **options,
    )
    try:
        try:
            async with asyncio.timeout(timeout):
                await client.start()
            if not _connections_of(client).cluster.brokers():
                raise errors.KafkaConnectionError("it names no broker")
        except FAILURES as error:
            raise await _why_not_started(settings, error, "transactional_id" in options) from None
        yield client
    finally:
        await _close(client)


async def _why_not_started(settings: KafkaSettings, error: Exception, is_transactional: bool) -> KafkaUnavailable:
    where = f"cannot use Kafka at {', '.join(settings.bootstrap_servers)}"
    if isinstance(error, _UNSUPPORTED) or isinstance(error.__cause__, _UNSUPPORTED):
        lacking = "transactions, which checkpoints need" if is_transactional else f"a request: {explained(error)}"
        return KafkaUnsupported(f"{where}: it does not support {lacking}. Use another service, or `detector run`")
    causes = await asyncio.gather(*(_diagnose(settings, server) for server in settings.bootstrap_servers))
    if all(causes):
        return KafkaUnavailable(f"{where}: {'; '.join(causes)}")
    if is_transactional and isinstance(error, TimeoutError):
        return KafkaUnavailable(
            f"{where}: it answers, but begins no transaction. It may not support them, "
            "or have fewer brokers than its transaction.state.log.replication.factor"
        )
    return KafkaUnavailable(f"{where}: {explained(error)}")


async def _close(client: Any) -> None:
    """Closes a client within a deadline, because without a broker closing can wait for ever."""
    closing = asyncio.create_task(client.stop() if hasattr(client, "stop") else client.close())
    closing.add_done_callback(ignore_outcome)
    await asyncio.wait([closing], timeout=_CLOSE_TIMEOUT)
    if closing.done() and not closing.cancelled() and not closing.exception():
        return
    closing.cancel()
    # Left alone, these would go on retrying, and deliver old records after the new client's.
    sender = getattr(client, "_sender", None)
    if sender and sender.sender_task:
        sender.sender_task.cancel()
    await _connections_of(client).close()


def _connections_of(client: Any) -> Any:
    return getattr(client, "client", None) or client._client


def ignore_outcome(future: asyncio.Future[Any]) -> None:
    """Keeps asyncio from logging a failure that is reported by other means."""
    if not future.cancelled():
        future.exception()


async def _diagnose(settings: KafkaSettings, server: Address) -> str:
    """Returns why a bare connection to the server fails, or "". aiokafka itself says only "Unable to bootstrap"."""
    try:
        async with asyncio.timeout(_DIAGNOSIS_TIMEOUT):
            connection = await create_conn(server.host, server.port, request_timeout_ms=5000, **_security(settings))
    except (*FAILURES, ValueError) as error:
        return _why_not_connected(settings, server, error)
    try:
        is_let_in = bool((await connection.send(MetadataRequest([]))).brokers)
    except FAILURES:
        is_let_in = False
    finally:
        connection.close()
    # aiokafka does not read the answer to a token, so its refusal shows only at the next request.
    if not is_let_in and settings.sasl.mechanism == "OAUTHBEARER":
        return "it rejected the token: check kafka.sasl.oauth"
    return ""


def _why_not_connected(settings: KafkaSettings, server: Address, error: Exception) -> str:
    if isinstance(error, NoToken):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}): check kafka.tls.caFile"
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return f"it does not offer {settings.sasl.mechanism}: check kafka.sasl.mechanism"
    if "auth" in f"{type(error).__name__} {error}".lower():
        what = f"the password of user {settings.sasl.username}" if settings.sasl.username else "the token"
        return f"it rejected {what}: check kafka.sasl"
    is_wrong_protocol = isinstance(error, ssl.SSLError | ConnectionResetError)
    if isinstance(error, OSError) and error.errno and not is_wrong_protocol:
        return os.strerror(error.errno) if error.errno > 0 else f"cannot resolve {server.host}"
    return f"{explained(error)}: check the port, kafka.tls and kafka.sasl"


def explained(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return _ADVICE.get(type(error)) or str(error) or type(error).__name__
