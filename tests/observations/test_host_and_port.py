"""An address that is given in two variables."""

import pytest

from detector.observations.decoding import fact_of


def addresses(settings):
    env = [{"name": name, "value": value} for name, value in settings.items()]
    pod = fact_of("Pod", {"spec": {"containers": [{"name": "oven", "image": "oven", "env": env}]}})
    (container,) = pod.template.containers
    return [(address.host, address.port) for variable in container.variables for address in variable.addresses]


@pytest.mark.parametrize(
    ("host", "port"),
    [("DB_HOST", "DB_PORT"), ("PGHOST", "PGPORT"), ("DB_HOSTNAME", "DB_PORT"), ("spring.db.host", "spring.db.port")],
)
def test_a_host_takes_the_port_beside_it(host, port):
    assert addresses({port: "5432", host: "db"}) == [("db", 5432)]


@pytest.mark.parametrize("value", ["", "0", "65536", "$(PORT)", "hunter2"])
def test_only_a_port_number_is_taken(value):
    assert addresses({"DB_HOST": "db", "DB_PORT": value}) == [("db", None)]


def test_other_ports_are_not_taken():
    assert addresses({"DB_HOST": "db", "CACHE_PORT": "6379"}) == [("db", None)]
    assert addresses({"HOST": "db", "PORT": "8080"}) == [("db", None)]
    assert addresses({"DB_HOST": "db:5432", "DB_PORT": "1"}) == [("db", 5432)]
