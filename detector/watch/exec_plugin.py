"""Runs a kubeconfig's credential plugin, as client-go does.

kubernetes-asyncio's runner swallows the plugin's prompts, waits for ever and never describes the cluster to it.
"""

import asyncio
import base64
import contextlib
import os
import signal
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from detector.watch.kubeconfig import Entry, UnusableError

ATTENDED_TIMEOUT = 300.0  # a person needs time to find a browser or a second factor

_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_EXTENSION = "client.authentication.k8s.io/exec"
_STDIN, _STDERR = 0, 2


class Credential(NamedTuple):
    fields: Entry  # as a kubeconfig's user would have them
    expires: float | None


class _CredentialStatus(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _CredentialStatus


async def run_plugin(plugin: Entry, cluster: Entry, unattended_timeout: float) -> Credential:
    for field in ("command", "apiVersion"):
        if not plugin.get(field):
            raise UnusableError(f"its credential plugin has no {field}")
    try:
        return _credential(await _output(plugin, cluster, unattended_timeout), plugin["apiVersion"])
    except UnusableError as error:
        raise UnusableError(f"the credential plugin {plugin['command']} {error}") from None


async def _output(plugin: Entry, cluster: Entry, unattended_timeout: float) -> bytes:
    """Runs the plugin and returns its output. It shares our stderr, where it prompts and says what went wrong."""
    interactive = _is_interactive(plugin)
    attended = interactive or os.isatty(_STDERR)
    try:
        process = await asyncio.create_subprocess_exec(
            plugin["command"],
            *map(str, plugin.get("args") or ()),
            env=_environment(plugin, cluster, interactive),
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=not attended,  # so that its children can be ended with it; it would cost it the terminal
        )
    except OSError as error:
        hint = " ".join(str(plugin.get("installHint") or "").split())
        raise UnusableError(f"cannot be run: {error.strerror}. {hint}".strip()) from None
    timeout = ATTENDED_TIMEOUT if attended else unattended_timeout
    try:
        async with asyncio.timeout(timeout):
            output, _ = await process.communicate()
    except (TimeoutError, asyncio.CancelledError) as error:
        await _end(process, with_children=not attended)
        if isinstance(error, TimeoutError):
            raise UnusableError(f"gave no answer in {timeout:g}s") from None
        raise
    if process.returncode:
        raise UnusableError(f"exited with {process.returncode}")
    return output


async def _end(process: asyncio.subprocess.Process, *, with_children: bool) -> None:
    with contextlib.suppress(ProcessLookupError, TimeoutError):
        if with_children:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
        await asyncio.wait_for(process.wait(), 1)  # a child that lives on keeps the pipe open


def _is_interactive(plugin: Entry) -> bool:
    mode = plugin.get("interactiveMode") or "IfAvailable"
    if mode == "Always" and not os.isatty(_STDIN):
        raise UnusableError("needs a terminal (interactiveMode: Always), and there is none")
    return mode != "Never" and os.isatty(_STDIN)


def _environment(plugin: Entry, cluster: Entry, interactive: bool) -> dict[str, str]:
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    added = {str(variable["name"]): str(variable.get("value") or "") for variable in plugin.get("env") or ()}
    return {**os.environ, **added, "KUBERNETES_EXEC_INFO": msgspec.json.encode(request).decode()}


def _cluster_info(cluster: Entry) -> Entry:
    info = {field: cluster[field] for field in (*_CLUSTER_FIELDS, "certificate-authority-data") if field in cluster}
    if "certificate-authority" in cluster and "certificate-authority-data" not in info:
        info["certificate-authority-data"] = _base64(Path(cluster["certificate-authority"]).read_bytes())
    for extension in cluster.get("extensions") or ():
        if extension.get("name") == _EXTENSION:
            info["config"] = extension.get("extension")
    return info


def _credential(output: bytes, api_version: str) -> Credential:
    try:
        answer = msgspec.json.decode(output, type=_ExecCredential)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UnusableError("did not print an ExecCredential") from None
    if answer.api_version != api_version:
        raise UnusableError(f"answered in {answer.api_version}, but the kubeconfig asks for {api_version}")
    status, fields = answer.status, {}
    if status.token:
        fields["token"] = status.token
    if status.client_certificate_data and status.client_key_data:
        fields["client-certificate-data"] = _base64(status.client_certificate_data.encode())
        fields["client-key-data"] = _base64(status.client_key_data.encode())
    if not fields:
        raise UnusableError("gave neither a token nor a certificate with its key")
    return Credential(fields, status.expiration_timestamp.timestamp() if status.expiration_timestamp else None)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
