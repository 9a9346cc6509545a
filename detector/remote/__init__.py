"""Reaches a running detector: at a URL, or in the cluster of the user's kubeconfig."""

from detector.remote.base import Refused, Remote
from detector.remote.choice import connect

__all__ = ["Refused", "Remote", "connect"]
