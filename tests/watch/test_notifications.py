"""From a watch's bytes to what is sent."""

import json

from hypothesis import given
from hypothesis import strategies as st

from detector.observations.facts import RENEWALS_APART, Lease, Observation, Pod
from detector.watch import repeats
from detector.watch.decoding import Decoder
from tests.observations.samples import POD_SPEC


def notification(type, name, version="1", owner=None, **more):
    metadata = {"name": name, "resourceVersion": version}
    if owner:
        metadata["ownerReferences"] = [{**owner, "name": "owner", "controller": True}]
    return json.dumps({"type": type, "object": {"kind": "Pod", "metadata": metadata, **more}}).encode() + b"\n"


@given(st.lists(st.integers(0, 600), max_size=8))
def test_a_watch_may_be_cut_anywhere_and_end_in_an_error(cuts):
    gone = b'{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old"}}\n'
    data = notification("ADDED", "a", "1") + notification("DELETED", "b", "2", status={"conditions": 7})
    data += notification("BOOKMARK", "", "9") + gone
    decoder, changes = Decoder("Pod"), []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        changes += decoder.notifications(data[start:end])
    assert [(fact.name, deleted) for fact, deleted in changes] == [("a", False), ("b", True)]
    assert (decoder.version, decoder.failure.status) == ("9", 410)


def test_a_line_that_is_no_json_asks_for_a_new_list_and_a_bad_byte_does_not():
    decoder = Decoder("Pod")
    changes = decoder.notifications(notification("ADDED", "a", status={"message": "?"}).replace(b"?", b"\xff") + b"<\n")
    assert ([fact.message for fact, _ in changes], decoder.failure.status) == (["\ufffd"], 410)


def test_a_pod_has_its_own_template_only_where_its_owners_will_not_do():
    def has_template(owner, restarts=0):
        status = {"containerStatuses": [{"name": "app", "restartCount": restarts}]}
        ((pod, _),) = Decoder("Pod").notifications(
            notification("ADDED", "a", owner=owner, spec=POD_SPEC, status=status)
        )
        return pod.template is not None

    assert not has_template({"apiVersion": "apps/v1", "kind": "ReplicaSet"})
    assert has_template({"apiVersion": "apps/v1", "kind": "ReplicaSet"}, restarts=1)
    assert has_template({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job"})
    assert has_template(None)


def test_a_termination_message_is_sent_only_if_asked_for_and_then_masked():
    ended = {"terminated": {"exitCode": 1, "reason": "Error", "message": "no route to pg://app:hunter2@db"}}
    line = notification("ADDED", "a", status={"containerStatuses": [{"name": "app", "lastState": ended}]})
    for asked, expected in ((False, ""), (True, "no route to pg://***@db")):
        ((pod, _),) = Decoder("Pod", termination_messages=asked).notifications(line)
        assert Observation(0, pod).fact.containers[0].exit.message == expected


def test_a_leases_renewals_are_thinned_out_but_a_new_holder_passes_at_once():
    filter, sent = repeats.Repeats(clock=lambda: second), []
    for second in range(1000, 1030, 2):
        lease = Lease("kube-scheduler", holder="a" if second < 1024 else "b", renewed=second)
        sent += [fact.renewed for fact, _ in filter.news([(lease, False)])]
    assert sent == [1000, 1000 + RENEWALS_APART, 1000 + 2 * RENEWALS_APART, 1024]


def test_a_pod_that_is_well_again_is_sent_though_it_is_as_it_was_before():
    well, unready = Pod("web", phase="Running", ready=True), Pod("web", phase="Running", ready=False)
    sent = repeats.Repeats().news([(pod, False) for pod in (well, well, unready, well, well)])
    assert [pod.ready for pod, _ in sent] == [True, False, True]
