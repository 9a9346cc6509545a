"""Events as stores and exporters print them, and the log of OpenShift's installer."""

import json

import pytest

from tests.readers.samples import firing, objects, read, report

MESSAGE = 'no "addresses" left'
QUOTED = json.dumps(MESSAGE)
REASON = "FailedCreatePodSandBox"


def flat(count):
    return {"name": "mixer", "kind": "Pod", "reason": REASON, "type": "Warning", "count": count, "msg": MESSAGE}


def whole(time, count):
    about = {"kind": "Pod", "name": "mixer", "namespace": "bakery"}
    return {"involvedObject": about, "reason": REASON, "type": "Warning", "message": MESSAGE, "count": count} | {
        "lastTimestamp": time
    }


def logfmt(count):
    return f"name=mixer kind=Pod objectAPIversion=v1 reason={REASON} type=Warning count={count} msg={QUOTED}"


LABELS = {"namespace": "bakery"}
ENTRIES = {
    "Alloy through logcli": lambda time, count: f'{time} {{job="events", namespace="bakery"}} {logfmt(count)}',
    "Grafana's panel": lambda time, count: f"{time.replace('T', ' ')[:-1]}.000\tnamespace=bakery {logfmt(count)}",
    "Grafana's CSV": lambda time, count: '{},"namespace=bakery {}"'.format(time, logfmt(count).replace('"', '""')),
    "Alloy as JSON": lambda time, count: f'{time} {{namespace="bakery"}} {json.dumps(flat(count))}',
    "logcli as JSON": lambda time, count: json.dumps({"labels": LABELS, "line": logfmt(count), "timestamp": time}),
    "Loki's API": lambda time, count: json.dumps(
        {"data": {"result": [{"stream": LABELS, "values": [[f"{1772442000 + 300 * count}000000000", logfmt(count)]]}]}}
    ),
    "event exporter": lambda time, count: json.dumps({"metadata": {"name": "a.1", **LABELS}, **whole(time, count)}),
    "event exporter in a log": lambda time, count: f"{time} stdout F {json.dumps(whole(time, count))}",
    "eventrouter": lambda time, count: json.dumps({"verb": "UPDATED", "event": whole(time, count)}),
    "with no count": lambda time, count: (
        f'time={time} "Event occurred" object="bakery/mixer" kind="Pod" type="Warning"'
        f' reason="{REASON}" message={QUOTED}'
    ),
}


@pytest.mark.parametrize("exporter", ENTRIES)
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_entries_add_up_to_how_long_and_how_often(exporter, order):
    lines = [ENTRIES[exporter](f"2026-03-02T09:{5 * count:02}:00Z", count) for count in range(1, 6)]
    text = "\n".join(lines[::order])
    events, not_understood = read(text)
    assert (sum(event.count for event in events), not_understood) == (5, [])
    (alert,) = report(input=text)["alerts"]
    assert [alert["labels"][label] for label in ("alertname", "namespace", "name")] == [
        "PodSandboxFailing",
        "bakery",
        "mixer",
    ]
    assert alert["annotations"]["since"] == "2026-03-02T09:05:00Z"
    assert MESSAGE in alert["annotations"]["summary"]


INSTALLER = [
    ("info", "Waiting up to 40m0s for the cluster at https://api.lab.test:6443 to initialize..."),
    ("error", "Cluster operator console Degraded is True with Route_Failed: RouteDegraded: no route"),
    ("error", 'RouteHealthDegraded: route "console" is not admitted'),
    ("info", "Cluster operator insights Disabled is False with : "),
    ("fatal", "failed to initialize the cluster: Cluster operators dns, ingress are not available"),
]
LOG_FORMS = {
    "on a terminal": lambda level, text: f"{level.upper()} {text}",
    "in CI": lambda level, text: f"level={level} msg={text}",
    "in its file": lambda level, text: f'time="2026-03-02T09:00:00Z" level={level} msg={json.dumps(text)}',
}


@pytest.mark.parametrize("form", LOG_FORMS)
def test_the_installer_tells_of_operators(form):
    text = "\n".join(LOG_FORMS[form](*line) for line in INSTALLER)
    assert objects(text)["console"].when("Degraded").message.endswith('route "console" is not admitted')
    assert [
        alert for alert in firing(input=text) if "ClusterOperatorsUnstable" not in alert and "Version" not in alert
    ] == [
        "ClusterOperatorDegraded /console",
        "ClusterOperatorUnavailable /dns",
        "ClusterOperatorUnavailable /ingress",
    ]


def test_an_install_that_was_completed_after_all_has_no_faults():
    text = "\n".join(LOG_FORMS["on a terminal"](*line) for line in [*INSTALLER, ("info", "Install complete!")])
    assert objects(text) == {}
