"""A cluster of any size, as what its API server would send: (time, kind, type of change, JSON)."""

import itertools
import random

from payloads import FEED, TEMPLATES, stamp

from detector.observations import kinds
from detector.observations.facts import Heartbeat, Listed, Observation
from detector.watch.decoding import Decoder

REPLICAS, PODS_PER_NODE, PODS_PER_NAMESPACE, ZONES = 5, 30, 150, 5
PODS_PER_SERVICE, PODS_PER_CLAIM = 15, 7.5
_STARTED = ("Scheduled", "Pulled", "Created", "Started")


class Cluster:
    """150,000 pods come with 5,000 nodes, 150,000 events, 60,000 workload objects, 10,000 Services and as many
    EndpointSlices, 20,000 claims and 20,000 custom resources.
    """

    # In the order of listing.
    KINDS = ("Namespace", "Node", "Deployment", "ReplicaSet", "Pod")
    KINDS += ("Service", "EndpointSlice", "PersistentVolumeClaim", FEED.kind, "Event")

    def __init__(self, pods, now, seed=0):
        self.size, self.now, self._born = pods, now, now - 86400
        self.nodes = max(ZONES, pods // PODS_PER_NODE)
        self.new_nodes = 0  # beyond those, and with no pods
        self._random, self._serial = random.Random(seed), itertools.count(1)
        self._names = list(range(pods))  # the number in the name of the pod that fills each place

    def _object(self, template, name, namespace="", age=None, **fields):
        created = stamp(int(self._born if age is None else self.now - age))
        kind = "Pod" if template.islower() else template  # a pod has a template for each state, and one UID
        uid = f"{hash((len(kind), *name.encode())) % 2**64:016x}-4c55-968a-f2e04c7dec32"
        usual = {"uid": uid, "version": next(self._serial), "created": created, "changed": created}
        return TEMPLATES[template] % {**usual, "name": name, "namespace": namespace, **fields}

    def _place(self, place):
        app = f"app-{place // REPLICAS}"
        return {
            "namespace": f"team-{place // PODS_PER_NAMESPACE}",
            "app": app,
            "owner": f"{app}-5d8f7b69c4",
            "node": f"node-{place // REPLICAS * 7 % self.nodes if place % 2 else place % self.nodes}",
        }

    def _pod_name(self, place):
        return f"app-{place // REPLICAS}-5d8f7b69c4-{self._names[place]:x}"

    def pod(self, state, place, name=None, age=None, **more):
        fields = self._place(place) | {"deadline": stamp(int(self.now + 30)), **more}
        return "Pod", self._object(state, name or self._pod_name(place), age=age, **fields)

    def node(self, number, ready=True):
        changed = {} if ready else {"changed": stamp(int(self.now))}
        fields = {"zone": f"zone-{number % ZONES}", "ready": "True" if ready else "Unknown", **changed}
        return "Node", self._object("Node", f"node-{number}", **fields)

    def workload(self, kind, place, ready=REPLICAS):
        fields = self._place(place) | {"replicas": REPLICAS, "ready": ready, "available": ready >= REPLICAS - 1}
        fields |= {"changed": stamp(int(self.now))} if ready < REPLICAS - 1 else {}
        name = fields["app"] if kind == "Deployment" else fields["owner"]
        return kind, self._object(kind, name, **fields | {"owner": fields["app"]})

    def service(self, place):
        fields = self._place(place)
        return "Service", self._object("Service", fields["app"], **fields)

    def slice(self, place):
        """Of the Service that selects the pod in this place."""
        first, fields = place - place % REPLICAS, self._place(place)
        endpoints = [
            TEMPLATES["endpoint"] % {**self._place(each), "name": self._pod_name(each), "host": each % 250 + 1}
            for each in range(first, min(first + REPLICAS, self.size))
        ]
        fields["endpoints"] = f"[{','.join(endpoints)}]"
        return "EndpointSlice", self._object("EndpointSlice", f"{fields['app']}-x7k2p", **fields)

    def _beside(self, kind, number):
        """A claim or a custom resource, among the pods of one workload."""
        return kind, self._object(kind, f"data-{number}", **self._place(int(number * PODS_PER_CLAIM)))

    def event(self, place, reason, name=None, age=0, type="Normal", serial=None):
        name, fields = name or self._pod_name(place), self._place(place)
        message = "Stopping container main" if reason == "Killing" else f"{reason} container main of {name}"
        about = {"kind": "Pod", "about": name, "about_uid": "", "reason": reason, "message": message, "type": type}
        return "Event", self._object("Event", f"{name}.{serial or next(self._serial):016x}", age=age, **fields, **about)

    def listing(self, kind, start=0, stop=None):
        """The JSON of each object of the kind, or of one page of them."""
        workloads, services = self.size // REPLICAS, -(-self.size // PODS_PER_SERVICE)
        claims = int(self.size / PODS_PER_CLAIM)
        count, make = {
            "Namespace": (-(-self.size // PODS_PER_NAMESPACE), lambda n: ("", self._object("Namespace", f"team-{n}"))),
            "Node": (self.nodes, self.node),
            "Deployment": (workloads, lambda n: self.workload("Deployment", n * REPLICAS)),
            "ReplicaSet": (workloads, lambda n: self.workload("ReplicaSet", n * REPLICAS)),
            "Pod": (self.size, lambda n: self.pod("ready", n)),
            "Service": (services, lambda n: self.service(n * PODS_PER_SERVICE)),
            "EndpointSlice": (services, lambda n: self.slice(n * PODS_PER_SERVICE)),
            "PersistentVolumeClaim": (claims, lambda n: self._beside(kind, n)),
            FEED.kind: (claims, lambda n: self._beside(kind, n)),
            "Event": (self.size, lambda n: self.event(n, _STARTED[n % 4], age=600 + n % 3000, serial=1)),
        }.get(kind, (0, None))
        return (make(number)[1] for number in range(start, min(count, stop or count)))

    def first_list(self):
        for kind in self.KINDS:
            for text in self.listing(kind):
                yield self.now, kind, "ADDED", text

    def _replacement(self, place):
        """One pod gives way to the next, as in a rollout."""
        old, born = self._pod_name(place), self.now
        self._names[place] = next(self._serial) + self.size
        yield "ADDED", self.pod("new", place, age=0)
        yield "MODIFIED", self.workload("ReplicaSet", place, REPLICAS - 1)
        yield "MODIFIED", self.pod("creating", place, age=self.now - born)
        for reason in _STARTED:
            yield "ADDED", self.event(place, reason)
        yield "MODIFIED", self.pod("unready", place, age=self.now - born)
        if self._random.random() < 0.1:
            yield "ADDED", self.event(place, "Unhealthy", type="Warning")
        yield "MODIFIED", self.pod("ready", place, age=self.now - born)
        yield "MODIFIED", self.workload("ReplicaSet", place)
        if place % PODS_PER_SERVICE < REPLICAS:
            yield "MODIFIED", self.slice(place)
        yield "MODIFIED", self.pod("terminating", place, old)
        yield "ADDED", self.event(place, "Killing", old)
        yield "DELETED", self.pod("terminating", place, old)

    def churn(self, count, per_second=2000):
        """A pod's replacement takes a few seconds, and many are under way at once."""
        places = itertools.cycle(self._random.sample(range(self.size), self.size))
        under_way = [self._replacement(next(places)) for _ in range(min(self.size // 2, per_second // 4))]
        for slot in itertools.islice(itertools.cycle(range(len(under_way))), count):
            if (step := next(under_way[slot], None)) is None:
                under_way[slot] = self._replacement(next(places))
                step = next(under_way[slot])
            self.now += 1 / per_second
            yield self.now, step[1][0], step[0], step[1][1]
        for rest in under_way:
            for change, (kind, text) in rest:
                yield self.now, kind, change, text

    def replacements(self, count, at_once, spare=0):
        """Of `count` pods, `at_once` at a time. The first `spare` workloads are left alone."""
        candidates = range(spare * REPLICAS, self.size)
        places = itertools.islice(itertools.cycle(self._random.sample(candidates, len(candidates))), count)
        while group := [self._replacement(place) for place in itertools.islice(places, min(at_once, len(candidates)))]:
            for steps in itertools.zip_longest(*group):
                for change, (kind, text) in filter(None, steps):
                    yield self.now, kind, change, text

    def crash_loops(self, count):
        """One pod of each of the first `count` workloads restarts, in turn and for ever."""
        for restarts in itertools.count(5):
            for place in range(0, count * REPLICAS, REPLICAS):
                crashed = self.pod("crashing", place, restarts=restarts, changed=stamp(int(self.now)))
                yield self.now, "Pod", "MODIFIED", crashed[1]
                yield self.now, "Event", "ADDED", self.event(place, "BackOff", type="Warning")[1]

    def new_node(self):
        self.new_nodes += 1
        yield self.now, "Node", "ADDED", self.node(self.nodes + self.new_nodes)[1]

    def lost_nodes(self):
        """A zone, which is a fifth of the nodes, goes at once."""
        for number in range(0, self.nodes, ZONES):
            yield self.now, "Node", "MODIFIED", self.node(number, ready=False)[1]
        yield self._moment_later(0.25)

    def lost_pods(self, per_second=1000):
        """The pods of the lost nodes are marked as not ready, and five minutes later they are evicted."""
        lost = [place for place in range(self.size) if int(self._place(place)["node"][5:]) % ZONES == 0]
        for first, places in itertools.groupby(lost, lambda place: place - place % REPLICAS):
            places = list(places)
            for place in places:
                self.now += 1 / per_second
                yield self.now, "Pod", "MODIFIED", self.pod("unready", place)[1]
            yield self.now, "Deployment", "MODIFIED", self.workload("Deployment", first, REPLICAS - len(places))[1]
        self.now += 300
        for place in lost:
            self.now += 1 / per_second
            yield self.now, "Pod", "MODIFIED", self.pod("terminating", place)[1]
        yield self._moment_later(300)

    def _moment_later(self, seconds):
        self.now += seconds
        return self.now, "Node", "MODIFIED", self.node(1)[1]


def watch_line(change, text):
    return f'{{"type":"{change}","object":{text}}}\n'.encode()


def decoder_of(kind):
    return Decoder(kind, FEED.group if kind == FEED.kind else kinds.BY_NAME[kind].group)


def observed(changes, name="big", listed=False):
    """What a watcher would make of them. With `listed`, they are the first list of a run."""
    decoders, beat, now = {kind: decoder_of(kind) for kind in Cluster.KINDS}, None, 0.0
    rows = [row for row in kinds.KINDS if row.always_served and not row.opt_in]
    sees = (*(row.name for row in rows), kinds.qualified(FEED.kind, FEED.group))
    for now, kind, change, text in changes:
        while beat is None or now >= beat + 0.25:
            beat = now if beat is None else min(now, beat + 2)
            yield Observation(beat, Heartbeat(sees, starting=listed), False, name, "run")
        for fact, deleted in decoders[kind].notifications(watch_line(change, text)):
            yield Observation(now, fact, deleted, name, "run")
    for kind in sees if listed else ():
        yield Observation(now, Listed(kind, now), False, name, "run")
    yield Observation(now, Heartbeat(sees), False, name, "run")
