"""The addresses that a container's command and arguments give away, and what stays behind."""

import pytest

from detector.observations.facts import Address
from detector.observations.values import addresses_in_command


@pytest.mark.parametrize(
    ("words", "host", "port"),
    [
        (["--db=db:5432"], "db", 5432),
        (["-redis.addr", "cache.shop:7000"], "cache.shop", 7000),
        (["--db-host=db"], "db", None),
        (["--server", "api.shop.svc"], "api.shop.svc", None),
        (["wait-for", "db:5432"], "db", 5432),
        (["sh", "-ec", "migrate --db=db:5432; exec app"], "db", 5432),
        (["--upstream=http://api"], "api", 80),
    ],
)
def test_an_address_is_found(words, host, port):
    assert addresses_in_command(words) == (Address(host, port),)


@pytest.mark.parametrize(
    "words",
    [
        ["--user=jo:8080"],
        ["--password", "hunter:5432"],
        ["curl", "-u", "jo:8080"],
        ["auth", "jo:6379"],
        ["--basic=jo:1234"],
        ["--server", "s3cret"],
        ["sh", "-c", "app --password 'two words:5432'"],
        ["--motd", "see db:5432"],
        ["--sidecar-image=proxy:8080"],
        ["--listen-address=web:8080"],
        ["--enable-server=auto"],
    ],
)
def test_what_may_be_something_else_stays_behind(words):
    assert addresses_in_command(words) == ()
