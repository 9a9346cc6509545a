"""Finds trouble in Kubernetes and OpenShift events, groups it by cause and tells Alertmanager.

The supported interfaces are the command, its configuration, the alerts, the metrics and the HTTP routes.
The Python modules are internal.
"""

__version__ = "0.3.0"
