"""The alerts that are about the detector, not about something in a cluster."""

import hashlib
import time

from detector.config.settings import Settings
from detector.engine.output import Alert
from detector.engine.text.labels import SOURCE, links


def own_alert(settings: Settings, name: str, cluster: str, severity: str, summary: str, namespace: str = "") -> Alert:
    """Builds an alert about the detector. Its labels follow from the arguments alone, so any replica can resolve it."""
    labels = {
        **settings.external_labels,
        "alertname": name,
        "severity": severity,
        "cluster": cluster,
        "source": SOURCE,
        **({"kind": "Namespace", "name": namespace, "namespace": namespace} if namespace else {}),
        "incident": hashlib.blake2s(f"{name}/{cluster}/{namespace}".encode(), digest_size=5).hexdigest(),
    }
    annotations = {"summary": summary, "description": f"{summary}.", **links(settings, name, cluster, namespace)}
    return Alert(labels, annotations, time.time(), shadow=settings.shadow, root=True)
