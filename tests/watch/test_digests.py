"""Digests of one value must not add up to enough to confirm a guess at it."""

import pytest

from detector.config.kubernetes import KubernetesSettings
from detector.observations.decoding import fact_of
from detector.observations.facts import Address
from detector.watch.disclosure import Disclosure

SPEC = {"containers": [{"name": "app", "env": [{"name": "DATABASE_URL", "value": "postgres://app:hunter2@db:5432"}]}]}


def variable_sent(kind, name, owner_kind, owner_name):
    owners = [{"kind": owner_kind, "name": owner_name, "controller": True}] if owner_kind else []
    content = {
        "metadata": {"name": name, "namespace": "shop", "ownerReferences": owners},
        "spec": SPEC if kind == "Pod" else {"template": {"spec": SPEC}},
    }
    [(fact, _)] = Disclosure(KubernetesSettings(), ()).allowed([(fact_of(kind, content), False)])
    return fact.template.containers[0].variables[0]


@pytest.mark.parametrize(("kind", "owner"), [("Pod", None), ("Pod", "Job"), ("Pod", "Workflow"), ("Job", None)])
def test_what_has_a_new_name_for_each_run_sends_its_addresses_but_no_digest(kind, owner):
    variable = variable_sent(kind, "report-x7", owner, "report-1")
    assert (variable.digest, variable.addresses) == (None, (Address("db", 5432),))


@pytest.mark.parametrize(("kind", "owner"), [("Job", "CronJob"), ("Pod", "StatefulSet")])
def test_the_runs_of_one_workload_all_send_the_same_digest(kind, owner):
    [digest] = {variable_sent(kind, f"report-{run}", owner, "report").digest for run in range(20)}
    assert digest is not None
