"""Digests, which show that a value has changed and tell nothing else about it.

They are made with a secret key that is never sent, so no number of them lets anyone test a guess at a value. The key is
one for the whole process. It is random until the watcher sets one that outlasts a restart.
"""

import hashlib
import secrets

_DIGEST_BYTES = 4  # one change in four billion goes unnoticed


class _Key:
    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2s(key=key, digest_size=_DIGEST_BYTES)
        self.id = self.sign(b"key id").hex()

    def sign(self, content: bytes) -> bytes:
        hashed = self._keyed.copy()
        hashed.update(content)
        return hashed.digest()


_key = _Key(secrets.token_bytes(32))


def use_secret(secret: bytes) -> None:
    """Derives the key of all later digests from a secret."""
    global _key
    _key = _Key(hashlib.blake2s(secret).digest())


def key_id() -> str:
    """Returns a public name for the key. Only digests that were made with the same key can be compared."""
    return _key.id


def digest(workload: str, name: str, value: str) -> int:
    """Returns the digest of a value. `workload` is `namespace/name`.

    The workload and the name are mixed in, so that equal values elsewhere, which a reader may know, do not show.
    """
    return int.from_bytes(_key.sign(f"{workload}\0{name}\0{value}".encode(errors="replace")))
