"""Finds the cluster and the credentials for it."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from detector.config.kubernetes import KubernetesSettings
from detector.errors import DetectorError
from detector.watch import library
from detector.watch.exec_plugin import Credential, run_plugin
from detector.watch.kubeconfig import Context, Entry, UnusableError, read_context
from detector.watch.oidc import OidcTokens

_USUAL_KUBECONFIG = "~/.kube/config"
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
# With any of these, client-go does not run the plugin.
_STATIC_CREDENTIALS = frozenset({"token", "tokenFile", "username", "client-certificate", "client-certificate-data"})


class Access(NamedTuple):
    configuration: Any  # kubernetes-asyncio's
    cluster: str  # what the kubeconfig calls it
    namespace: str
    impersonation: tuple[tuple[str, str], ...] = ()  # headers, some of them repeated
    expires: float | None = None
    context: str = ""  # its name; empty in a pod


def kubeconfig_files(settings: KubernetesSettings) -> list[Path]:
    """Returns those of the kubeconfig's files that exist."""
    wanted = _named_kubeconfig(settings) or _USUAL_KUBECONFIG
    return [path for name in wanted.split(os.pathsep) if name and (path := Path(name).expanduser()).exists()]


def _named_kubeconfig(settings: KubernetesSettings) -> str | None:
    return settings.kubeconfig or os.environ.get("KUBECONFIG")


async def find_access(settings: KubernetesSettings, oidc: OidcTokens, plugin_timeout: float) -> Access:
    """Finds the cluster and its credentials. Every file is read anew, and any credential plugin is run again."""
    named, files = _named_kubeconfig(settings), kubeconfig_files(settings)
    if not files and (named or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise DetectorError(f"no kubeconfig at {named or _USUAL_KUBECONFIG}: give --kubeconfig FILE, or run in a pod")
    source = os.pathsep.join(map(str, files)) or "the pod's service account"
    try:
        if not files:
            return _from_service_account()
        return await _from_context(read_context(files, settings.context), oidc, plugin_timeout)
    except (UnusableError, library.config.ConfigException, OSError) as error:
        raise DetectorError(f"cannot use {source}: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise DetectorError(f"cannot use {source}: it is not a whole kubeconfig") from None


def _from_service_account() -> Access:
    configuration = library.Configuration()
    library.config.load_incluster_config(client_configuration=configuration)
    return Access(configuration, "default", _OWN_NAMESPACE.read_text().strip())


async def _from_context(context: Context, oidc: OidcTokens, plugin_timeout: float) -> Access:
    name = re.sub(r"[^\w.:@/-]", "-", context.cluster_name, flags=re.ASCII)[:253]
    if not context.cluster.get("server", "").startswith(("http://", "https://")):
        raise UnusableError(f"it gives no server URL for cluster {name}")
    impersonation = _impersonation(context.user)
    credential = await _credential(context, oidc, plugin_timeout)
    resolved = {
        "current-context": "chosen",
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
        "clusters": [{"name": "chosen", "cluster": context.cluster}],
        "users": [{"name": "chosen", "user": credential.fields}],
    }
    configuration = library.Configuration()
    await library.config.load_kube_config_from_dict(resolved, client_configuration=configuration)
    return Access(configuration, name, context.namespace, impersonation, credential.expires, context.name)


async def _credential(context: Context, oidc: OidcTokens, plugin_timeout: float) -> Credential:
    """Returns the user's entry, with the credentials that a plugin or a provider gives."""
    user = {field: value for field, value in context.user.items() if field != "exec"}
    provider = user.get("auth-provider", {}).get("name")
    if provider == "oidc":
        given = await oidc.credential(user.pop("auth-provider").get("config") or {})
    elif provider not in (None, "gcp"):
        raise UnusableError(f"the auth-provider {provider} is gone from kubectl too; use its exec plugin")
    elif "exec" in context.user and _STATIC_CREDENTIALS.isdisjoint(user):
        given = await run_plugin(context.user["exec"], context.cluster, plugin_timeout)
    else:
        given = Credential({}, None)
    return Credential(user | given.fields, given.expires)


def _impersonation(user: Entry) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Group", str(group)) for group in user.get("as-groups") or ()]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", str(user["as-uid"])))
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values]
    if "as" in user:
        headers.append(("Impersonate-User", str(user["as"])))
    elif headers:
        raise UnusableError("as-groups, as-uid and as-user-extra need a user in `as`")
    if not all(value.isprintable() for _, value in headers):
        raise UnusableError("a name to impersonate holds a control character")
    return tuple(headers)
