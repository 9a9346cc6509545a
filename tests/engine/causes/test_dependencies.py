"""A client is tied to the Service that it calls, wherever the address is kept."""

import pytest
from msgspec.structs import replace

from detector.engine.model.dependencies import called_services
from detector.observations.facts import (
    Address,
    ConfigMap,
    ContainerSpec,
    LogTail,
    PodTemplate,
    Reference,
    ReplicaSet,
    Variable,
)
from tests.engine.rules.served import Served
from tests.scenario import LONG_AGO, MINUTE, Scenario

DB = Address("db", 80)


def reading(key):
    return {"variables": (Variable("ADDRESS", source=f"ConfigMap/settings/{key}"),)}


def roots_once_db_stops(container, config_maps=(), log=""):
    lab = Scenario()
    db, web = Served(lab, "db", cluster_ip="10.96.3.4"), Served(lab)
    lab.say(ConfigMap("settings", "shop", lab.uid(), LONG_AGO, addresses={"db": (DB,), "mail": (Address("mail"),)}))
    containers = (ContainerSpec("main", "app:1", **container),)
    template = replace(web.deployment.template, containers=containers, config_maps=config_maps)
    web.deployment = lab.change(web.deployment, template=template)
    lab.wait(3 * 60 * MINUTE)

    db.scale(0)
    lab.wait(20)
    if log:
        lab.say(LogTail(web.pods[0].name, "shop", "main", log))
    web.set_ready(False)
    lab.change(web.deployment, ready=0, conditions=(lab.condition("Available", False),))
    lab.wait(6 * MINUTE)
    return {alert.annotations["root"] for alert in lab.firing("WorkloadUnavailable")}


@pytest.mark.parametrize(
    "where",
    [
        {"container": {"addresses": (DB,)}},
        {"container": {"addresses": (Address("10.96.3.4", 80),)}},
        {"container": {"variables_from": ("ConfigMap/settings",)}, "config_maps": ("settings",)},
        {"container": reading("db"), "config_maps": ("settings",)},
        {"container": {"mounts": ("settings",)}, "config_maps": ("settings",)},
        {"container": {}, "log": "connecting to db:80"},
    ],
)
def test_a_client_is_tied_to_what_it_calls(where):
    assert roots_once_db_stops(**where) == {"Deployment shop/db"}


@pytest.mark.parametrize("where", [{"container": {}}, {"container": reading("mail"), "config_maps": ("settings",)}])
def test_an_address_that_it_does_not_read_ties_nothing(where):
    assert roots_once_db_stops(**where) == {"Deployment shop/web"}


def test_the_pod_of_an_unknown_controller_calls_what_its_replica_set_names():
    lab = Scenario()
    template = PodTemplate((ContainerSpec("main", addresses=(DB,)),))
    lab.say(ReplicaSet("web-1", "shop", lab.uid(), owner=Reference("Rollout", "web", group="x.io"), template=template))
    lab.pod("web-1-a", owner=Reference("ReplicaSet", "web-1"))
    assert called_services(lab.engine.model, "Pod/shop/web-1-a") == ["Service/shop/db"]
