"""Memory and CPU in a cluster that has many objects which are large, and which hardly any alert needs."""

import itertools
import json
import time

from clusters import Cluster
from measuring import beside_baseline, cpu_of, peak_mib
from real_rates import PODS, SETUPS, all_have, cpu_during, start_all
from writer import Writer

from detector.observations.kubernetes.meta import LOCK

CONFIG_MAPS, DEFINITIONS, RBAC_OBJECTS = 5000, 300, 3000
LOCKS, RENEWED_EVERY, RENEWING = 50, 2, 40  # the last two are seconds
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


def large_objects(bench):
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
    run = SETUPS[0]
    started = start_all(bench, [run])
    all_have(started, "detector_objects", cluster.size, kind="Pod")
    (ours,) = started["now", run]

    def count(kind):
        return ours.metric("detector_objects", kind=kind) or 0

    listed = {"ConfigMap": CONFIG_MAPS, "Role": RBAC_OBJECTS // 2, "CustomResourceDefinition": DEFINITIONS}
    for kind, size in listed.items():
        ours.wait_until(lambda kind=kind, size=size: time.sleep(1) or count(kind) >= bench.scaled(size), kind)
    starting = {key: cpu_of(process) for key, (process,) in started.items()}

    rounds = max(2, round(RENEWING * bench.scale / RENEWED_EVERY))
    renewals = _changes("REPLACED", (lock(number, each + 1) for each in range(rounds) for number in range(LOCKS)))
    began = time.monotonic()
    cpu = cpu_during(started, lambda: writer.write(renewals, LOCKS / RENEWED_EVERY))
    hourly = {key: seconds * 3600 / (time.monotonic() - began) for key, seconds in cpu.items()}
    memory = {key: peak_mib(process) for key, (process,) in started.items()}
    bench.work |= {"alerts": len(bench.webhook.alerts()), "definitions": count("CustomResourceDefinition")}

    load = f"{PODS:,} pods, {CONFIG_MAPS:,} ConfigMaps of 20 kB, {DEFINITIONS} CRDs and {RBAC_OBJECTS:,} RBAC objects"
    yield f"Peak memory of `run` at {load}", beside_baseline(memory, run, "{} MiB".format), "1.25"
    yield "CPU of `run` until it has listed those", beside_baseline(starting, run, "{:.1f} s".format), ""
    locks = f"{LOCKS} ConfigMaps are rewritten as locks every {RENEWED_EVERY} s"
    yield f"CPU of `run` there while {locks}", beside_baseline(hourly, run, "{:.0f} s an hour".format), ""
