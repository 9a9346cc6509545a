"""Records the raw watch stream of all that the detector may watch, so that any version can be replayed on the run."""

import json
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path

from neighbours.api import Api, Failure, Manifest, group_path


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _collections(api: Api, rules: list[Manifest]) -> list[str]:
    """Returns the paths of the resources that are served, and that a role's rules allow to be watched whole."""
    allowed = {
        (group, resource)
        for rule in rules
        if "watch" in rule["verbs"] and "resourceNames" not in rule
        for group in rule["apiGroups"]
        for resource in rule["resources"]
    }
    versions = {
        each["name"]: each["preferredVersion"]["groupVersion"] for each in api.request("GET", "/apis")["groups"]
    }
    return [
        f"{group_path(version)}/{resource['name']}"
        for group, version in ({"": "v1"} | versions).items()
        for resource in api.request("GET", group_path(version))["resources"]
        if (group, resource["name"]) in allowed
    ]


class Recorder:
    """Writes each notification as a line, at once. A watch begins with an ADDED for every object that exists."""

    def __init__(self, api: Api, path: Path, rules: list[Manifest]) -> None:
        self._api = api
        self._file = path.open("w", buffering=1)
        self._lock = threading.Lock()
        self.events_by_source: Counter[str] = Counter()
        self.gaps: list[str] = []
        for collection in _collections(api, rules):
            threading.Thread(target=self._follow, args=(collection,), daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def _follow(self, collection: str) -> None:
        version = ""
        while not self._file.closed:
            path = f"{collection}?watch=true&allowWatchBookmarks=true&resourceVersion={version}"
            try:
                with self._api.open("GET", path) as stream:
                    for notification in map(json.loads, stream):
                        version = notification["object"]["metadata"].get("resourceVersion", "")
                        if notification["type"] == "ERROR":
                            self.gaps.append(f"{collection}: {notification['object']['message']}")
                        elif notification["type"] != "BOOKMARK":
                            self._write(notification)
            except (OSError, HTTPException, ValueError, Failure):
                time.sleep(1)  # and resume from the last version, which loses nothing

    def _write(self, notification: Manifest) -> None:
        content = notification["object"]
        with self._lock:
            if self._file.closed:
                return
            self._file.write(json.dumps({"time": timestamp(time.time()), **notification}, separators=(",", ":")) + "\n")
            if content["kind"] == "Event" and notification["type"] != "DELETED":
                self.events_by_source[content["reportingComponent"] or content["source"].get("component", "")] += 1
