"""Finds the cluster and the credentials for it."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from detector.config.kubernetes import KubernetesSettings
from detector.errors import DetectorError
from detector.watch import library

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Access(NamedTuple):
    configuration: Any  # kubernetes-asyncio's
    cluster: str  # what the kubeconfig calls it
    namespace: str


async def find_access(settings: KubernetesSettings) -> Access:
    """Reads every file anew, and runs any credential plugin again."""
    configuration = library.Configuration()
    named = settings.kubeconfig or os.environ.get("KUBECONFIG")
    wanted = named or "~/.kube/config"
    files = [str(path) for name in wanted.split(os.pathsep) if name and (path := Path(name).expanduser()).exists()]
    if not files and (named or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise DetectorError(f"no kubeconfig at {wanted}: give --kubeconfig FILE, or run in a pod")
    source = os.pathsep.join(files) or "the pod's service account"
    try:
        if not files:
            library.config.load_incluster_config(client_configuration=configuration)
            return Access(configuration, "default", _OWN_NAMESPACE.read_text().strip())
        loader = await library.config.load_kube_config(source, settings.context, configuration, persist_config=False)
        context = loader.current_context["context"]
        name = re.sub(r"[^\w.:@/-]", "-", str(context["cluster"]), flags=re.ASCII)[:253]
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a token
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DetectorError(f"cannot use {source}: it is not valid YAML{line}") from None
    except (library.config.ConfigException, OSError) as error:
        raise DetectorError(f"cannot use {source}: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError, yaml.YAMLError):
        raise DetectorError(f"cannot use {source}: it is not a whole kubeconfig") from None
    if not configuration.host.startswith(("http://", "https://")) or configuration.host == "http://localhost":
        raise DetectorError(f"cannot use {source}: it gives no server URL for cluster {name}")
    return Access(configuration, name, context.get("namespace") or "default")
