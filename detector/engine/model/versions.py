"""Names images, charts and releases in a way that means the same in every cluster."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_CHART_LABELS = ("helm.sh/chart", "chart")  # the second is that of older charts
_VERSION_LABELS = ("app.kubernetes.io/version",)
_DEFAULT_REGISTRY = "docker.io"
# Each cluster has its own registry at such an address: a name with no domain, a Service, or an IP address.
_LOCAL_HOST = re.compile(r"[^.]*|.*\.(?:svc|local|localhost)|[\d.]+|\[.*\]")


class Image(NamedTuple):
    registry: str
    path: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, reference: str) -> "Image":
        """Reads a reference as a container runtime does.

        >>> Image.parse("nginx:1.27")
        Image(registry='docker.io', path='library/nginx', tag='1.27', digest='')
        """
        name, _, digest = reference.partition("@")
        registry, slash, path = name.partition("/")
        if not slash or not re.search(r"[.:]|^localhost$", registry):
            registry, path = _DEFAULT_REGISTRY, name
        path, _, tag = path.partition(":")
        if registry == _DEFAULT_REGISTRY and "/" not in path:
            path = f"library/{path}"
        return cls(registry, path, tag, digest)

    @property
    def repository(self) -> str:
        return f"{self.registry}/{self.path}"

    @property
    def identity(self) -> str:
        """Returns what names this content in any cluster, or nothing if the name may stand for other content there."""
        if self.digest:
            return self.digest
        is_a_version = any(map(str.isdigit, self.tag))  # unlike `latest`, `main` and `stable`, which move
        is_local = _LOCAL_HOST.fullmatch(re.sub(r":\d+$", "", self.registry))
        return f"{self.repository}:{self.tag}" if is_a_version and not is_local else ""


def new_chart(before: Mapping[str, str] | None, after: Mapping[str, str] | None) -> str:
    """Returns the chart and version, such as `web-1.4.2`, that a change of labels has brought."""
    return _new_value(_CHART_LABELS, before or {}, after or {})


def new_version(before: Mapping[str, str] | None, after: Mapping[str, str] | None) -> str:
    """Returns the application's version that a change of labels has brought."""
    return _new_value(_VERSION_LABELS, before or {}, after or {})


def _new_value(names: tuple[str, ...], before: Mapping[str, str], after: Mapping[str, str]) -> str:
    name = next((name for name in names if name in after), "")
    return after[name] if name and before.get(name) != after[name] else ""
