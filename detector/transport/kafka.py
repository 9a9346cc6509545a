"""What every Kafka client here has in common: how it connects, how it fails and how it is closed."""

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError

from detector.config.kafka import KafkaSettings
from detector.config.values import Address
from detector.errors import DetectorError

# What a client raises when the broker, or the way to it, fails.
FAILURES = (KafkaError, OSError)
_CLOSE_SECONDS = 3


class KafkaUnavailable(DetectorError):
    pass


def credential_files(settings: KafkaSettings) -> dict[str, bytes]:
    tls, files = settings.tls, {}
    paths = {"tls.caFile": tls.ca_file, "tls.certFile": tls.cert_file, "tls.keyFile": tls.key_file}
    for key, path in {**paths, "sasl.passwordFile": settings.sasl.password_file}.items():
        if path:
            try:
                files[key] = Path(path).read_bytes()
            except OSError as error:
                raise KafkaUnavailable(f"kafka.{key}: cannot read {path}: {error.strerror}") from None
    return files


def _security(settings: KafkaSettings) -> dict[str, Any]:
    """Reads the files anew, so that each new client has the current credentials."""
    tls, sasl, files = settings.tls, settings.sasl, credential_files(settings)
    options: dict[str, Any] = {
        "security_protocol": "SASL_" * bool(sasl.mechanism) + ("SSL" if tls.enabled else "PLAINTEXT")
    }
    if tls.enabled:
        try:
            context = options["ssl_context"] = ssl.create_default_context(cafile=tls.ca_file)
            if tls.cert_file:
                context.load_cert_chain(tls.cert_file, tls.key_file)
        except OSError as error:
            raise KafkaUnavailable(f"kafka.tls: the files are not usable PEM: {error}") from None
        if tls.insecure_skip_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if sasl.mechanism:
        stored = files.get("sasl.passwordFile", b"").decode("utf-8-sig", "replace").rstrip("\r\n")
        password = sasl.password.reveal() if sasl.password else stored
        options |= {"sasl_mechanism": sasl.mechanism, "sasl_plain_username": sasl.username}
        options["sasl_plain_password"] = password
    return options


@contextlib.asynccontextmanager
async def connected(client_type: Any, settings: KafkaSettings, **options: Any) -> AsyncIterator[Any]:
    """A started aiokafka client. Closing is given a deadline, because without a broker it can wait for ever."""
    servers = list(settings.bootstrap_servers)
    client = client_type(
        bootstrap_servers=servers, client_id="detector", request_timeout_ms=15_000, **_security(settings), **options
    )
    try:
        try:
            async with asyncio.timeout(45):
                await client.start()
        except FAILURES as error:
            causes = await asyncio.gather(*(_diagnose(settings, server) for server in servers))
            cause = "; ".join(filter(None, causes)) if all(causes) else explained(error)
            raise KafkaUnavailable(f"cannot use Kafka at {', '.join(servers)}: {cause}") from None
        yield client
    finally:
        await _close(client)


async def _close(client: Any) -> None:
    closing = asyncio.create_task(client.stop() if hasattr(client, "stop") else client.close())
    closing.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([closing], timeout=_CLOSE_SECONDS)
    if not closing.done() or closing.cancelled() or closing.exception():
        closing.cancel()
        # Left alone, these would go on retrying, and deliver old records after the new client's.
        if sender := getattr(client, "_sender", None):
            sender.sender_task.cancel()
        await (getattr(client, "client", None) or client._client).close()


async def _diagnose(settings: KafkaSettings, server: Address) -> str:
    """aiokafka reports every failure to connect as "Unable to bootstrap". One bare connection shows the cause."""
    try:
        async with asyncio.timeout(8):
            connection = await create_conn(server.host, server.port, request_timeout_ms=5000, **_security(settings))
    except ssl.SSLCertVerificationError as error:
        return f"its certificate is not trusted ({error.verify_message}): check kafka.tls.caFile"
    except (*FAILURES, ValueError) as error:
        if "auth" in f"{type(error).__name__} {error}".lower():
            return f"it rejected the password of user {settings.sasl.username}: check kafka.sasl"
        if isinstance(error, OSError) and error.errno and not isinstance(error, ssl.SSLError | ConnectionResetError):
            return os.strerror(error.errno) if error.errno > 0 else f"cannot resolve {server.host}"
        return f"{explained(error)}: check the port, kafka.tls and kafka.sasl"
    connection.close()
    return ""


def explained(error: Exception) -> str:
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
