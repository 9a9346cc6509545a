"""What managed services ask of a client: tokens, their own compression, and a clear word when they lack something."""

import base64
import json
import struct
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.conn import AIOKafkaConnection

from detector.checkpoints.kafka import KafkaStore
from detector.errors import DetectorError
from detector.observations.facts import Heartbeat, Observation
from detector.service.consumer import detect
from detector.transport.kafka import KafkaUnavailable, KafkaUnsupported, connected
from detector.transport.oauth import NoToken, TokenProvider
from detector.transport.producer import producing
from detector.transport.topics import ensure_observations_topic, ensure_state_topic
from tests.scenario import settings_of

services = pytest.mark.services


def unsigned_token(lifetime=600):
    parts = {"alg": "none"}, {"sub": "detector", "iat": time.time() - 3600, "exp": time.time() + lifetime}
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def with_oauth(kafka, login=(), **oauth):
    sasl = {"mechanism": "OAUTHBEARER", "oauth": oauth, **dict(login)}
    tls = {"enabled": True, "caFile": str(kafka.ca_file)}
    return settings_of(kafka=kafka.section(bootstrapServers=[kafka.secure_address], tls=tls, sasl=sasl)).kafka


async def save_and_load(settings):
    store = KafkaStore(settings, 0, await ensure_state_topic(settings))
    async with store.claimed():
        await store.load()
        await store.commit([("head", b"saved" * 100)])
    async with store.claimed():
        assert await store.load() == {"head": b"saved" * 100}


@services
async def test_a_token_file_is_read_anew_and_a_bad_token_is_named(kafka, tmp_path):
    settings = with_oauth(kafka, tokenFile=str(token := tmp_path / "token"), extensions={"logicalCluster": "lkc-1"})
    with pytest.raises(KafkaUnavailable, match="tokenFile: cannot read"):
        await ensure_state_topic(settings)
    token.write_text(unsigned_token(lifetime=-600))
    with pytest.raises(KafkaUnavailable, match="rejected the token"):
        await ensure_state_topic(settings)
    token.write_text(f"\ufeff{unsigned_token()}\r\n")
    await save_and_load(settings)


@services
async def test_client_credentials_give_one_token_for_many_connections(kafka):
    asked = []

    async def grant(request):
        asked.append(dict(await request.post()))
        if request.headers["Authorization"] != "Basic " + base64.b64encode(b"detector:a%2Fb").decode():
            return web.Response(status=401, text=request.headers["Authorization"])
        return web.json_response({"access_token": unsigned_token(), "token_type": "Bearer", "expires_in": "600"})

    async with RawTestServer(grant) as server:
        oauth = {"tokenUrl": str(server.make_url("/token")), "scope": "kafka"}
        await save_and_load(with_oauth(kafka, {"username": "detector", "password": "a/b"}, **oauth))
        assert asked == [{"grant_type": "client_credentials", "scope": "kafka"}]
        with pytest.raises(KafkaUnavailable, match="HTTP 401: check the username") as refusal:
            await ensure_state_topic(with_oauth(kafka, {"username": "detector", "password": "wrong"}, **oauth))
    assert "Basic" not in str(refusal.value)


async def test_msk_gets_a_signed_request_for_its_region(monkeypatch, tmp_path):
    """Only AWS can check the signature."""
    pytest.importorskip("aws_msk_iam_sasl_signer")
    for name in ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"):
        monkeypatch.delenv(name, raising=False)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    section = {"tls": {"enabled": True}, "sasl": {"mechanism": "OAUTHBEARER", "oauth": {"awsRegion": "eu-west-1"}}}
    provider = TokenProvider(settings_of(kafka=section).kafka.sasl, "")
    with pytest.raises(NoToken, match="no usable AWS credentials"):
        await provider.token()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "EXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "example")
    signed = base64.urlsafe_b64decode(await provider.token() + "==").decode()
    assert signed.startswith("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect")
    assert "X-Amz-Credential=EXAMPLE" in signed


@pytest.mark.parametrize(
    ("sasl", "message"),
    [
        ({"mechanism": "OAUTHBEARER"}, "give one of tokenFile"),
        ({"mechanism": "OAUTHBEARER", "oauth": {"tokenFile": "a", "awsRegion": "b"}}, "give one of tokenFile"),
        ({"mechanism": "OAUTHBEARER", "oauth": {"tokenUrl": "https://example.com"}}, "username: is needed"),
        ({"mechanism": "OAUTHBEARER", "oauth": {"awsRegion": "eu-west-1"}}, "tls.enabled: must be true"),
        ({"mechanism": "OAUTHBEARER", "oauth": {"tokenFile": "a", "extensions": {"auth": "b"}}}, "extensions.auth"),
        ({"mechanism": "PLAIN", "username": "a", "password": "b", "oauth": {"tokenFile": "a"}}, "must be OAUTHBEARER"),
    ],
)
def test_settings_that_cannot_work_are_refused(sasl, message):
    with pytest.raises(DetectorError, match=message):
        settings_of(kafka={"sasl": sasl})


@services
@pytest.mark.parametrize(("compression", "codec"), [("none", 0), ("gzip", 1), ("snappy", 2), ("lz4", 3), ("zstd", 4)])
async def test_both_topics_are_written_with_the_chosen_compression(kafka, compression, codec):
    settings = settings_of(kafka=kafka.section(compression=compression, partitions=1)).kafka
    async with producing(settings, "lab", await ensure_observations_topic(settings)) as producer:
        await producer.send([Observation(0, Heartbeat())] * 100)
    await save_and_load(settings)

    async with connected(AIOKafkaConsumer, settings, auto_offset_reset="earliest") as consumer:
        consumer.assign([TopicPartition(settings.topic, 0)])
        assert b"Heartbeat" in (await consumer.getone()).value
    for topic in (settings.topic, settings.state_topic):
        assert codecs_in(kafka.log_of(topic)) - {0} == {codec} - {0}  # what would not shrink is left as it is


def codecs_in(log):
    """Of each record batch, which begins with its offset, its length, and after 9 more bytes its attributes."""
    codecs = set()
    while log:
        length, attributes = struct.unpack_from(">8xi9xh", log)
        codecs.add(attributes & 7)
        log = log[12 + length :]
    return codecs


@services
async def test_a_service_without_transactions_is_refused_clearly(kafka, monkeypatch):
    """Apache Kafka cannot switch them off, so their requests are struck from the list that it announces."""
    learn_versions = AIOKafkaConnection._do_version_lookup

    async def without_transactions(connection):
        await learn_versions(connection)
        for init_producer_id_or_later in (22, 24, 26):
            del connection._versions[init_producer_id_or_later]

    monkeypatch.setattr(AIOKafkaConnection, "_do_version_lookup", without_transactions)
    with pytest.raises(KafkaUnsupported, match="does not support transactions"):
        await detect(settings_of(kafka=kafka.section(partitions=1), listen="127.0.0.1:0"))
