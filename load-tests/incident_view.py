"""The incident view with 10,000 incidents, idle and beside a busy engine: python load-tests/incident_view.py [N]"""

import gzip
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from detector.reports.report import Report
from tests.scenario import MINUTE
from tests.web.site import Site, cluster, stuck_pod

STORM = 8  # seconds for which the engine's thread computes without a pause
PATHS = ("/", "/?q=job-7", "/metrics")


def fetch(site, path, **headers):
    """The response, its body as sent, the wait and the CPU time."""
    wall, cpu = time.monotonic(), time.process_time()
    with site.request(path, Accept_Encoding="gzip", **headers) as response:
        return response, response.read(), time.monotonic() - wall, time.process_time() - cpu


def main(count):
    lab = cluster()
    for number in range(count):
        stuck_pod(lab, f"job-{number}", f"team-{number % 1000}")
    lab.wait(3 * MINUTE)
    cpu = time.process_time()
    incidents = len(Report.of([lab.engine]).incidents)
    print(f"{incidents:,} incidents; a copy of the findings takes {time.process_time() - cpu:.2f} CPU s")

    def storm():
        end = time.monotonic() + STORM
        while time.monotonic() < end:
            lab.engine.incidents()

    with Site(lab) as site:
        print(f"The first request waits {fetch(site, '/')[2]:.2f} s")
        site.get("/api/v1/incidents")  # which waits for the copy
        response, body, _, cpu = fetch(site, "/")
        size = len(gzip.decompress(body))
        print(f"The page is {size / 1000:.0f} kB, and {len(body) / 1000:.0f} kB as sent; it takes {cpu:.2f} CPU s")
        response, body, _, cpu = fetch(site, "/", If_None_Match=response.headers["ETag"])
        print(f"Unchanged, it is status {response.status} with {len(body)} bytes, and takes {cpu:.2f} CPU s")

        longest = dict.fromkeys(PATHS, 0.0)
        done = threading.Event()

        def storms():
            while not done.is_set():
                site.happen(storm)

        (thread := threading.Thread(target=storms)).start()
        end = time.monotonic() + 3 * STORM
        while time.monotonic() < end:
            for path in PATHS:
                longest[path] = max(longest[path], fetch(site, path)[2])
        done.set()
        thread.join()
        waits = ", ".join(f"{path} {seconds:.2f} s" for path, seconds in longest.items())
        print(f"The longest waits while the engine is busy for {STORM} s at a time: {waits}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
