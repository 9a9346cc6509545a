"""`helm test` runs this: python check_health.py SECONDS HOST:PORT... It waits that long for each to be well."""

import re
import sys
import time
import urllib.request

# A metric's line in /metrics, and what it means.
TROUBLES = {
    r"detector_alertmanager_up\{.*\} 0\.0": "an Alertmanager peer does not accept its alerts",
    r"detector_watch_in_sight\{.*\} 0\.0": "it cannot follow a kind of object",
    r"detector_blind\{.*\} [1-9].*": "it is not judging a cluster",
    r"detector_stopped_partitions [1-9].*": "it cannot restore a checkpoint",
}
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def troubles(address):
    try:
        metrics = direct.open(f"http://{address}/metrics", timeout=20).read().decode()
    except OSError as error:
        reason = getattr(error, "reason", error)
        return [f"no pod answers ({reason}). If `kubectl get pods` shows one Pending, describe it to see why"]
    found = [
        f"{meaning}: {line}"
        for pattern, meaning in TROUBLES.items()
        for line in re.findall(f"^{pattern}$", metrics, re.MULTILINE)
    ]
    try:
        direct.open(f"http://{address}/readyz", timeout=20)
    except OSError:
        found.append("it is not ready. Its log says why")
    return found


def main(seconds, *addresses):
    deadline = time.monotonic() + float(seconds)
    for address in addresses:
        while (found := troubles(address)) and time.monotonic() < deadline:
            time.sleep(2)
        if found:
            sys.exit("\n  ".join([f"{address} is not well:", *found]))
        print(address, "is well")


main(*sys.argv[1:])
