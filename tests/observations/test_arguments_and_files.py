"""The addresses that a command or a file of settings gives away, and what stays behind."""

import pytest

from detector.observations.facts import Address
from detector.observations.values import addresses_in_command, addresses_in_variable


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


@pytest.mark.parametrize(
    ("line", "host", "port"),
    [
        ("  host: db", "db", None),
        ("  cache: cache.shop:6379", "cache.shop", 6379),
        ('  "db_addr": "db:7000",', "db", 7000),
        ("kafka.bootstrap.servers=kafka:9092", "kafka", 9092),
        ("    server api:8000;", "api", 8000),
        ("    proxy_pass http://api;", "api", 80),
        ("  - http://api/v1?pretty", "api", 80),
        ("url: redis://:s3cret@cache:6379/0", "cache", 6379),
    ],
)
def test_an_address_in_a_file_is_found(line, host, port):
    text = f"owner: jo@example.com\n{line}\ncontact: jo@example.com\n"
    assert addresses_in_variable("app.conf", text) == (Address(host, port),)


@pytest.mark.parametrize("name", ["host", "HOSTNAME", "addr", "address", "Endpoint", "server", "brokers"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_line_with_a_word_for_an_address_is_read_in_its_order(name, line_end):
    lines = [f"{name}: first", "city: " + "İ" * 40, "url: http://second", "retries: 3", f"{name}: third"]
    found = addresses_in_variable("app.yaml", "\n" + line_end.join(lines))
    assert [address.host for address in found] == ["first", "second", "third"]


@pytest.mark.parametrize(
    "line",
    [
        "password: hunter:5432",
        "password: http://hunter",
        "login: jo:8080",
        "- jo:8080",
        "image: proxy:8080",
        "# see http://example.com",
        "server s3cret",
        "url: redis://jo:pa/ss@cache",
    ],
)
def test_the_rest_of_a_file_stays_behind(line):
    assert addresses_in_variable("app.conf", f"{line}\n") == ()
