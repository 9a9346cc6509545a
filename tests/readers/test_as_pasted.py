"""Text with what CI servers put before its lines, and with the lines that terminals wrap."""

import textwrap

import pytest

from tests.readers.samples import DESCRIBE, NOW, firing, listed, read
from tests.readers.test_tables import aligned


def table(*rows):
    return "".join(f"{line.rstrip()}\n" for line in aligned([row.split("|") for row in rows]))


WIDE = "$ kubectl get pods -A -o wide\n" + table(
    "NAMESPACE|NAME|READY|STATUS|RESTARTS|AGE|IP|NODE|NOMINATED NODE|READINESS GATES",
    "kube-system|resolver-6d4b75cb6d-8xcpg|1/1|Running|0|12d|10.244.1.7|pool-a-17.nodes.example|<none>|<none>",
    "shop|basket-7d9c5b6f48-q2w4x|0/1|CrashLoopBackOff|41 (2m4s ago)|3h|10.244.2.19|pool-b-203.example|<none>|<none>",
    "shop|catalogue-sync-5f9c6b7d8-j3vnm|0/1|ImagePullBackOff|0|47m|10.244.2.20|pool-b-203.example|<none>|<none>",
)
EVENTS = "$ kubectl -n shop get events\n" + table(
    "LAST SEEN|TYPE|REASON|OBJECT|MESSAGE",
    "2m|Warning|FailedScheduling|pod/tally|0/5 nodes are available: 2 Insufficient memory, 3 node(s) had untolerated"
    " taint {dedicated: batch}.",
    '3m|Warning|FailedMount|pod/stock|MountVolume.SetUp failed for volume "settings" : configmap "stock-2" not found',
)
INSTALLER = (
    "level=error msg=Cluster operator dns Degraded is True with NoPods: none is available\nlevel=info msg=Done\n"
)
YAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\nstatus:\n  conditions:\n  - {type: Ready, status: 'False'}\n"

PREFIXES = [
    "09:14:{second:02}  ",
    "[09:14:{second:02}] ",
    "[2026-03-02T09:14:{second:02}.120Z] ",
    "2026-03-02T09:14:{second:02}Z ",
    "2026/03/02 09:14:{second:02} ",
    "e2e (ubuntu)\tDump state\t2026-03-02T09:14:{second:02}.1234567Z ",
    "2026-03-02T09:14:{second:02}.123456Z 01O ",
    "[09:14:{second:02}]\t[Step 3/7] ",
    "Mar 02 09:14:{second:02} bastion smoke.sh[412]: ",
    "    logger.go:42: 09:14:{second:02} | upgrade/3-assert | ",
    "runner_1  | ",
    "module.cluster.null_resource.wait (local-exec): ",
    "==> control: ",
]


def facts(text):
    found, not_understood = read(text)
    assert found
    assert not_understood == []
    return found


@pytest.mark.parametrize("prefix", PREFIXES)
def test_what_stands_before_each_line_is_ignored(prefix):
    for text in DESCRIBE, WIDE, EVENTS, INSTALLER, YAML:
        lines = (prefix.format(second=number) + line for number, line in enumerate(text.splitlines()))
        assert facts("The job failed:\n" + "\n".join(lines)) == facts(text), text


def test_a_clock_before_rows_without_their_header():
    rows = "09:14:07 basket 0/1 CrashLoopBackOff 41 (2m ago) 3h\n09:14:07 till 1/1 Running 0 3h"
    assert firing(input=rows) == ["PodCrashLooping /basket"]


def test_a_column_of_dates_is_no_prefix():
    table = "LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n" + "2026-03-02T09:14:07Z   Warning   Odd   pod/a   so\n" * 2
    assert facts(table)[0].last == pytest.approx(1772442847)


def by_a_terminal(text, width):
    parts = (line[start : start + width] for line in text.splitlines() for start in range(0, len(line), width))
    return "\n".join(part.rstrip() for part in parts)


@pytest.mark.parametrize("width", range(64, 160, 4))
def test_a_table_that_a_terminal_wrapped(width):
    assert facts(by_a_terminal(WIDE, width)) == facts(WIDE)


@pytest.mark.parametrize("width", [80, 100, 120, 132])
def test_messages_that_a_terminal_wrapped(width):
    assert facts(by_a_terminal(EVENTS, width)) == facts(EVENTS)


def test_a_description_that_a_terminal_wrapped():
    assert facts(by_a_terminal(DESCRIBE, 72)) == facts(DESCRIBE)


@pytest.mark.parametrize("width", [72, 78, 100])
def test_a_table_that_mail_wrapped(width):
    lines = (part for line in WIDE.splitlines() for part in textwrap.wrap(line, width, break_on_hyphens=False))
    assert facts("\n".join(lines)) == facts(WIDE)


def test_rows_of_one_length_and_a_remark_are_not_joined():
    rows = [f"{name:46}0/1     Pending   0          {age}" for name, age in (("a", "2d20h"), ("b", "3d11h"))]
    assert len(rows[0]) == 80
    pods = facts("\n".join([*rows, "any ideas?"]))
    assert [round((NOW - pod.created) / 3600) for pod in pods] == [68, 83]


def test_a_table_that_lacks_a_pod_which_is_still_failing_was_trimmed():
    text = (
        "$ kubectl get pods -n a\nNAME READY STATUS RESTARTS AGE\ntill 1/1 Running 0 9d\n$ kubectl get events -n a\n"
        "9s (x140 over 30m) Warning BackOff pod/oven Back-off restarting failed container\n"
    )
    assert firing(input=text) == ["PodCrashLooping a/oven"]
    assert listed(text + "5s Normal Killing pod/oven Stopping container oven") == {"Pod/a"}


def test_documents_with_the_line_ends_of_an_old_mac():
    text = f"{YAML}---\n{YAML.replace('name: a', 'name: b')}"
    assert facts(text.replace("\n", "\r")) == facts(text)
