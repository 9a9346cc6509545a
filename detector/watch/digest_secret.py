"""Finds the secret from which the key of digests is made. It must be the same after a restart, and in each replica."""

import base64
import json
import logging
import os
import secrets
import tempfile
from pathlib import Path

from detector.observations import digests

log = logging.getLogger(__name__)

_OWN_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")


def use_lasting_secret() -> None:
    """Sets the key of digests for this process. Where no secret can be kept, the key stays a random one."""
    try:
        digests.use_secret(lasting_secret(os.environ.get("XDG_STATE_HOME", ""), _OWN_TOKEN))
    except (OSError, RuntimeError) as error:  # the latter for a user who has no home
        log.warning(
            "cannot keep the secret of digests, so a variable that changes during a restart will not be named: "
            "set XDG_STATE_HOME to a folder that can be written",
            extra={"error": str(error)},
        )


def lasting_secret(state_home: str, token: Path) -> bytes:
    """Returns the UID of the pod's ServiceAccount, which is random, is shared by all replicas, and is in no fact.

    Outside a pod, or where `state_home` is set, returns the content of a file, which is made if need be.
    """
    if not state_home and (uid := _service_account_uid(token)):
        return uid.encode()
    file = Path(state_home or Path.home() / ".local" / "state") / "kube-event-detector" / "digest-secret"
    if not file.exists():
        _create(file)
    if secret := file.read_bytes().strip():
        return secret
    raise OSError(f"{file} is empty")


def _service_account_uid(token: Path) -> str:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.read_text().split(".")[1] + "=="))
        return str(claims["kubernetes.io"]["serviceaccount"]["uid"])
    except (OSError, ValueError, LookupError):
        return ""


def _create(file: Path) -> None:
    """Writes a new secret that only its owner can read. Of two processes that start together, the first wins."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(secrets.token_hex(32))
        draft.flush()
        try:
            os.link(draft.name, file)
        except FileExistsError:
            return
