"""A small client for the test's own API server. It spares a busy machine one kubectl for each write."""

import json
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any

Manifest = dict[str, Any]

HOST, PORT = "127.0.0.1", 6443
PATIENCE_S = 300  # for anything that takes seconds on an idle machine


class Failure(Exception):
    """The test itself could not do its work."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    """Returns once the condition holds. A server that refuses or does not answer counts as not yet."""
    deadline = time.monotonic() + PATIENCE_S
    last_error = ""
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except (OSError, Failure) as error:
            last_error = f": {error}"
        time.sleep(2)
    raise Failure(f"gave up waiting for {what}{last_error}")


def group_path(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


def _path(manifest: Manifest) -> str:
    kind, metadata = manifest["kind"].lower(), manifest["metadata"]
    plural = kind + "es" if kind.endswith("s") else kind.removesuffix("y") + ("ies" if kind.endswith("y") else "s")
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"{group_path(manifest['apiVersion'])}{scope}/{plural}/{metadata['name']}"


class Api:
    """The administrator's connection to the control plane whose files are in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._tls = ssl.create_default_context(cafile=folder / "tls.crt")
        self._token = (folder / "tokens.csv").read_text().partition(",")[0]

    @contextmanager
    def open(self, method: str, path: str, body: object = None, media: str = "json") -> Iterator[HTTPResponse]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": f"application/{media}"}
        with closing(HTTPSConnection(HOST, PORT, timeout=PATIENCE_S, context=self._tls)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise Failure(f"{method} {path}: {response.status} {response.read().decode()[:500]}")
            yield response

    def request(self, method: str, path: str, body: object = None, media: str = "json") -> Any:
        with self.open(method, path, body, media) as response:
            return json.load(response)

    def apply(self, *manifests: Manifest) -> None:
        for manifest in manifests:
            self.request("PATCH", f"{_path(manifest)}?fieldManager=deployer&force=true", manifest, "apply-patch+yaml")

    def edit(self, manifest: Manifest, **spec: object) -> None:
        """Merges these fields into the object's spec."""
        self.request("PATCH", f"{_path(manifest)}?fieldManager=deployer", {"spec": spec}, "merge-patch+json")

    def delete(self, manifest: Manifest) -> None:
        self.request("DELETE", _path(manifest))

    def write_kubeconfig(self, path: Path, token: str | None = None) -> Path:
        """Writes a kubeconfig for the token's user, or else for the administrator."""
        server = {"server": f"https://{HOST}:{PORT}", "certificate-authority": str(self.folder / "tls.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token or self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path
