"""Credentials in what a container has written."""

import pytest

from detector.observations import wire
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.masking import last_lines, masked, without_passwords


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cannot reach postgres://app:hunter2@db:5432/app", "cannot reach postgres://***@db:5432/app"),
        ("dial amqp://app:hun/ter@2@mq failed", "dial amqp://***@mq failed"),
        ("dsn app:hunter2@tcp(db:3306)/app", "dsn app:***@tcp(db:3306)/app"),
        ("dial app:hun/ter@2@db:5432 failed", "dial app:***@db:5432 failed"),
        ("jdbc:oracle:thin:scott/tiger@//db/app", "jdbc:oracle:thin:***@//db/app"),
        ("+ curl -u admin:hunter2 http://api", "+ curl -u admin:*** http://api"),
        ("<dbPassword>hunter 2</dbPassword>", "<dbPassword>***</dbPassword>"),
        ("[('password', 'hunter2'), ('port', '80')]", "[('password', ***), ('port', '80')]"),
        ("host=db password=hunter2 user=app", "host=db password=*** user=app"),
        ("DB_PASSWORD: hunter2", "DB_PASSWORD: ***"),
        ('{"apiKey": "hunter 2", "port": 80}', '{"apiKey": ***, "port": 80}'),
        ('{"password":"hun\\"ter2","port":80}', '{"password":***,"port":80}'),
        ('msg="{\\"token\\":\\"hunter2\\"}"', 'msg="{\\"token\\":***}"'),
        ("AWS_SECRET_ACCESS_KEY='hunter 2'", "AWS_SECRET_ACCESS_KEY=***"),
        ("GET /items?access_token=hunter2 401", "GET /items?access_token=*** 401"),
        ("run --db-password hunter2 --verbose", "run --db-password *** --verbose"),
        ("Authorization: Basic aHVudGVyMg==", "Authorization: ***"),
        ("refused Bearer hunter2hunter2", "refused Bearer ***"),
        ("\x1b[31mpassword\x1b[0m=hunter2", "password=***"),
        ("bad jwt eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln", "bad jwt ***"),
        ("denied for AKIA" + "A1" * 8, "denied for ***"),
        ("using Zm9vYmFyQmF6UXV4MTIzNDU2Nzg5MEFCQ0Q=", "using ***"),
        ("using " + "0a" * 20, "using ***"),
        ("a\n-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\nb", "a\n***\nb"),
    ],
)
def test_credentials_are_masked(line, expected):
    assert masked(line) == expected


@pytest.mark.parametrize(
    "line",
    [
        'FATAL: password authentication failed for user "app"',
        "dial tcp 192.0.2.7:5432: connect: connection refused",
        "KeyError: 'DATABASE_URL'",
        'File "/usr/lib/python3.11/site-packages/urllib3/connectionpool.py", line 715, in urlopen',
        "org.springframework.beans.factory.UnsatisfiedDependencyException: no bean",
        "cannot pull web:1.2@sha256:0a1b",
        "basic validation failed for http://api:8080/health",
    ],
)
def test_ordinary_errors_stay_readable(line):
    assert masked(line) == line


def test_a_tail_is_bounded_and_masked_before_it_is_cut():
    assert last_lines("\n".join(map(str, range(100))) + "\n\n", 3) == "97\n98\n99"
    assert "hunter" not in last_lines("x " * 190 + "pg://app:hunter2hunter2hunter2@db", 3)
    tail = last_lines(("word " * 5000 + "\n") * 20 + "the end", 20)
    assert (len(tail) <= 4096, tail.endswith("the end")) == (True, True)


QUOTE = "cannot reach postgres://app:hun/ter@2@db:5432/app"
FAILING = {"conditions": [{"type": "Ready", "status": "False", "message": QUOTE}]}
DEGRADED = {"machineconfiguration.openshift.io/state": "Degraded", "machineconfiguration.openshift.io/reason": QUOTE}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("Event", {"reason": "Unhealthy", "message": QUOTE}),
        ("Pod", {"status": {"containerStatuses": [{"state": {"waiting": {"message": QUOTE}}}]}}),
        ("Deployment", {"status": FAILING}),
        ("VolumeAttachment", {"status": {"attachError": {"message": QUOTE}}}),
        ("Node", {"metadata": {"annotations": DEGRADED}}),
        ("Database", {"apiVersion": "example.com/v1", "status": FAILING}),
    ],
)
def test_a_message_of_kubernetes_loses_the_password_that_it_quotes(kind, content):
    record = wire.encode(fact_of(kind, content)).decode()
    assert "postgres://app:***@db:5432/app" in record
    assert "hun/" not in record


def test_a_custom_resources_message_is_masked_before_it_is_cut():
    for padding in range(950, 1024):  # a verdict keeps 1,024 characters
        status = {"phase": "Failed", "message": "x" * padding + QUOTE}
        health = fact_of("Database", {"apiVersion": "example.com/v1", "status": status}).health
        assert health.message
        assert "app:hun" not in health.message


def test_a_field_that_a_users_rule_names_loses_the_password_that_it_quotes():
    content = {"apiVersion": "example.com/v1", "status": {"error": QUOTE}}
    fact = fact_of("Database", content)
    add_status_fields(fact, content, ["status.error"])
    assert "postgres://app:***@db:5432/app" in fact.status_fields["status.error"]


@pytest.mark.parametrize(
    "message",
    [
        "initializing source docker://registry:5000/shop/web@sha256:0a1b: manifest unknown",
        "initializing source docker://web:1.2@sha256:0a1b: manifest unknown",
        'Get "http://api:8080/users/jo@example.com": EOF',
        "cannot clone ssh://git@example.com/shop",
    ],
)
def test_a_message_without_a_password_stays_as_it_is(message):
    assert without_passwords(message) == message
