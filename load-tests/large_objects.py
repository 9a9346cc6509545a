"""Memory and CPU in a cluster that has many objects which are large, and which hardly any alert needs."""

import itertools
import json
import re
import shutil
import time

from clusters import Cluster
from measuring import beside_baseline, cpu_of, peak_mib
from real_rates import PODS, SETUPS, cpu_during, start_all
from writer import Writer

from detector.observations.kubernetes.meta import LOCK
from detector.watch.tuning import DEFAULT_TUNING

CONFIG_MAPS, DEFINITIONS, RBAC_OBJECTS = 5000, 300, 3000
LOCKS, RENEWED_EVERY, RENEWING = 50, 2, 40  # the last two are seconds
RELIST = 30  # seconds: the first list of the custom kinds has ended by then
PATIENCE = 600
RUN = SETUPS[0]
_RBAC = "rbac.authorization.k8s.io"


def _object(version, kind, name, namespace=None, **content):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **content}


def config_map(number, namespace):
    """20 kB of settings, which is the costly sort: each line is searched for addresses."""
    lines = [f"  feature_{line:03}_timeout_seconds: {number:06}" for line in range(526)]
    data = {"application.yaml": "\n".join(["database_url: postgres://db:5432/shop", "limits:", *lines])}
    return _object("v1", "ConfigMap", f"settings-{number}", namespace, data=data)


def definition(number):
    """With a schema of 20 kB."""
    fields = {f"field{each}": {"type": "string", "description": "What this field is for. " * 7} for each in range(100)}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    group, names = f"vendor-{number // 10}.example.com", {"kind": f"Part{number}", "plural": f"parts{number}"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)


def role_and_binding(number, namespace):
    name, resources = f"app-{number}", ["configmaps", "pods", "services"]
    rules = [{"apiGroups": [""], "resources": resources, "verbs": ["get", "list", "watch"]}]
    yield _object(f"{_RBAC}/v1", "Role", name, namespace, rules=rules)
    role = {"apiGroup": _RBAC, "kind": "Role", "name": name}
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
    yield _object(f"{_RBAC}/v1", "RoleBinding", name, namespace, roleRef=role, subjects=subjects)


def lock(number, renewal):
    """Half keep their holder in the usual annotation, and half in their data."""
    holder = json.dumps({"holderIdentity": f"operator-{number}", "renewals": renewal})
    made = _object("v1", "ConfigMap", f"lock-{number}", "team-0", data={"holder": holder} if number % 2 else {})
    made["metadata"]["annotations"] = {} if number % 2 else {LOCK: holder}
    return made


def _changes(change, objects):
    return ((0, each["kind"], change, json.dumps(each)) for each in objects)


def _fill(bench):
    cluster, writer = Cluster(bench.scaled(PODS), time.time()), Writer(bench.apiserver)
    writer.fill(cluster)
    namespaces = itertools.cycle([json.loads(text)["metadata"]["name"] for text in cluster.listing("Namespace")])
    objects = itertools.chain(
        map(config_map, range(bench.scaled(CONFIG_MAPS)), namespaces),
        *map(role_and_binding, range(bench.scaled(RBAC_OBJECTS) // 2), namespaces),
        (lock(number, 0) for number in range(LOCKS)),
        map(definition, range(bench.scaled(DEFINITIONS))),
    )
    writer.write(_changes("ADDED", objects))


def _has_listed(bench, release, process, times):
    """Whether every kind that is large or numerous has been listed so often. The baseline follows fewer kinds."""
    samples = re.findall(r'(?m)^detector_watch_lists_total{kind="(.+)"} (.+)', process.get("/metrics") or "")
    listed = {kind for kind, lists in samples if float(lists) >= times}
    wanted = {"Pod", "Event"}
    if release == "now":
        wanted |= {"ConfigMap", "CustomResourceDefinition", "Role", "RoleBinding"}
    custom_kinds = min(bench.scaled(DEFINITIONS) + 1, DEFAULT_TUNING.most_custom_kinds)  # the one is Feed
    return wanted <= listed and sum("." in kind for kind in listed) >= custom_kinds


def _peaks_once_listed(bench, started, times):
    """Returns each release's peak memory and CPU, read when it has listed everything and then saved a checkpoint."""
    peaks, cpu, saved_before = {}, {}, {}

    def have_all_finished():
        time.sleep(2 * bench.scale)  # a scrape is work too
        for key in started.keys() - peaks.keys():
            (process,) = started[key]
            if key not in saved_before and not _has_listed(bench, key[0], process, times):
                continue
            saved = process.metric("detector_checkpoints_total", outcome="saved") or 0
            # Checkpoints are half a minute apart, which a trial at a small scale does not wait for.
            if saved > saved_before.setdefault(key, saved) or bench.scale < 1:
                peaks[key], cpu[key] = peak_mib(process), cpu_of(process)
        return len(peaks) == len(started)

    started["now", RUN][0].wait_until(have_all_finished, "the lists and a checkpoint", PATIENCE)
    return peaks, cpu


def _hourly_cpu_with_locks(bench, started):
    rounds = max(2, round(RENEWING * bench.scale / RENEWED_EVERY))
    renewals = _changes("REPLACED", (lock(number, each + 1) for each in range(rounds) for number in range(LOCKS)))
    began = time.monotonic()
    cpu = cpu_during(started, lambda: Writer(bench.apiserver).write(renewals, LOCKS / RENEWED_EVERY))
    return {key: seconds * 3600 / (time.monotonic() - began) for key, seconds in cpu.items()}


def large_objects(bench):
    _fill(bench)
    started = start_all(bench, [RUN])
    peaks, starting = _peaks_once_listed(bench, started, times=1)
    hourly = _hourly_cpu_with_locks(bench, started)
    definitions = started["now", RUN][0].fresh_metric("detector_objects", kind="CustomResourceDefinition")
    for (release, _), (process,) in started.items():
        process.kill()
        shutil.rmtree(bench.directory / f"state-{release}")

    started = start_all(bench, [RUN], relist=f"{max(5, round(RELIST * bench.scale))}s")
    later_peaks, _ = _peaks_once_listed(bench, started, times=2)
    bench.work |= {"alerts": len(bench.webhook.alerts()), "definitions": definitions}

    load = f"{PODS:,} pods, {CONFIG_MAPS:,} ConfigMaps of 20 kB, {DEFINITIONS} CRDs and {RBAC_OBJECTS:,} RBAC objects"
    yield f"Peak memory of `run` at {load}", beside_baseline(peaks, RUN, "{} MiB".format), "1.25"
    yield "The same, once it has listed them again", beside_baseline(later_peaks, RUN, "{} MiB".format), "1.25"
    yield "CPU of `run` until it has listed and saved those", beside_baseline(starting, RUN, "{:.1f} s".format), ""
    locks = f"{LOCKS} ConfigMaps are rewritten as locks every {RENEWED_EVERY} s"
    yield f"CPU of `run` there while {locks}", beside_baseline(hourly, RUN, "{:.0f} s an hour".format), ""
