"""What is taken from a variable's value or a command."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.observations import values
from detector.observations.quantities import quantity


def addresses(name, value):
    return [(address.host, address.port) for address in values.addresses_in_variable(name, value)]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("DATABASE_URL", "postgres://app:hunter2@postgres:5432/app?x=y", [("postgres", 5432)]),
        ("ANYTHING", "http://Search.shop.svc.cluster.local./q", [("search.shop.svc.cluster.local", 80)]),
        ("DB", "jdbc:postgresql://db/orders?password=x", [("db", None)]),
        ("DB", "jdbc:sqlserver://db:1433;user=sa;password=x", [("db", 1433)]),
        ("MONGO", "mongodb://a:p@ss,w0rd@m-0:27017,m-1:27017/db", [("m-0", 27017), ("m-1", 27017)]),
        ("PEERS", "http://a:2379,http://b:2379", [("a", 2379), ("b", 2379)]),
        ("JAVA_OPTS", "-Xmx1g -Dapi=https://api/v1 -Dother=1", [("api", 443)]),
        ("DB_URL", "postgres://app:12;tcp://34@db/app", [("db", None)]),
        ("API_URL", "http://api?next='https://private'", [("api", 80)]),
        ("DB_URL", "postgresql+asyncpg://app:aHVudGVyMg==@db/app", [("db", None)]),
        ("LEDGER", "tigerbeetle://ledger:3000", [("ledger", 3000)]),
        ("CART", "dns:///cart:7070", [("cart", 7070)]),
        ("CACHE_HOST", "redis", [("redis", None)]),
        ("AUTH_SERVICE_ADDR", "auth:50051", [("auth", 50051)]),
        ("PGHOST", "postgres", [("postgres", None)]),
        ("CACHE", "redis:6379", [("redis", 6379)]),
        ("LEDGER", "ledger.shop.svc:1234", [("ledger.shop.svc", 1234)]),
        ("LEDGER_URL", "ledger:1234", [("ledger", 1234)]),
        ("USER_SERVICE", "users:8080", [("users", 8080)]),
        ("KAFKA", "kafka-0:9092, kafka-1:9092", [("kafka-0", 9092), ("kafka-1", 9092)]),
    ],
)
def test_hosts_and_ports_are_found(name, value, expected):
    assert addresses(name, value) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MODE", "redis"),
        ("BASIC_AUTH", "admin:1234"),
        ("BASIC_AUTH", "admin:8080"),
        ("CONN", "word:1234"),
        ("DB_PW", "summer:8080"),
        ("DOOR_PIN", "jo:9090"),
        ("CONN", "jo.doe:48213"),
        ("POSTGRES", "postgres:2024"),
        ("GUESTS", "ann:1111,bob:2222"),
        ("DB_PASSWORD", "summer:2024"),
        ("DB_PASSWORD", "odd://summer"),
        ("SIDECAR_IMAGE", "node:22"),
        ("BACKUP_AT", "12:30"),
        ("LISTEN_ADDR", "0.0.0.0:8080"),
        ("LISTEN_ADDR", ":8080"),
        ("ADMIN_EMAIL_ADDRESS", "jo@example.com"),
        ("DB_URL", "postgres://app:12/34@db/app"),
        ("DB_URL", "postgres://app:12 34@db/app"),
        ("DB_URL", "postgres://$(USER):$(PASSWORD)@$(HOST)/app"),
        ("DB_URL", "sqlite:///data/app.db"),
        ("LOGS", "fluent:///private/path"),
        ("DB_URL", "jdbc:sqlserver://db:1433;user=sa;password=P@ssw0rd"),
        ("CACHE_URL", "redis://cache:6379,password=my@secret"),
        ("NOTIFY_URL", "pbul://o.gn5kj6nfhv736i7jc3cj3"),
        ("BUCKET", "s3://backups/daily"),
        ("API_URL", "http://localhost/login?next=https://private"),
        ("API_URL", "http://api:99999"),
    ],
)
def test_what_is_no_address_or_might_be_a_secret_gives_none(name, value):
    assert addresses(name, value) == []


@given(st.lists(st.sampled_from(["zq", "zq7", "42", "://", *string.punctuation, " "]), max_size=8).map("".join))
def test_no_part_of_a_password_path_or_query_is_taken_for_a_host(secret):
    for rest in (f"zq:{secret}@db:5432/app", f"{secret}@db:5432", f"db:5432/app?key={secret}", f"db:5432;key={secret}"):
        url = f"postgres://{rest}"
        assert addresses("URL", url) in ([], [("db", 5432)]), url


@pytest.mark.parametrize(("one", "other"), [("1500m", "1.5"), ("1Gi", "1024Mi"), ("2e3", "2k"), ("1E", "1e18")])
def test_quantities_are_compared_exactly(one, other):
    assert quantity(one) == quantity(other) > 0


@pytest.mark.parametrize("text", ["", "lots", "1GB", "1e999", "9" * 100])
def test_what_is_no_quantity_is_unknown(text):
    assert quantity(text) is None
