"""Apache Kafka as one KRaft node on loopback."""

import socket
import subprocess
import uuid

import pytest

from tests.services.programs import HOME, free_port, missing, program, wait_until

CURRENT, OLDEST = "4.1", "3.9"
USER, PASSWORD = "detector", "correct-horse"


class Kafka:
    """A broker at `address`. With `secure`, also at `secure_address`: TLS signed by `ca_file`, and SASL."""

    def __init__(self, directory, release=CURRENT, secure=False):
        libraries = max(HOME.glob(f"kafka-{release}*/libs"), default=None) or missing(f"Apache Kafka {release}")
        self._java = [program("java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        self._java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{libraries}/*"]
        self._directory = directory
        self._process = None
        directory.mkdir(parents=True, exist_ok=True)
        self.port, controller, secure_port = free_port(), free_port(), free_port()
        self.address, self.secure_address = f"127.0.0.1:{self.port}", f"127.0.0.1:{secure_port}"
        self.ca_file = directory / "ca.pem"
        listeners = f"PLAINTEXT://{self.address}" + (f",SASL_SSL://{self.secure_address}" if secure else "")
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": directory / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.cleaner.backoff.ms": 1000,
            **(self._security() if secure else {}),
        }
        self._properties = directory / "server.properties"
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        user = ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"] if secure else []
        self._tool("kafka.tools.StorageTool", "format", "-t", "detectorTestClusterIdA", "-c", self._properties, *user)

    def _security(self):
        import trustme
        from cryptography.hazmat.primitives import serialization

        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1")
        key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        keystore = self._directory / "broker.pem"
        keystore.write_bytes(key + certificate.cert_chain_pems[0].bytes())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
            # Kafka's own validator for trials: it takes an unsigned JSON Web Token that has not expired.
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        }

    def _tool(self, *arguments):
        result = subprocess.run([*self._java, *map(str, arguments)], capture_output=True, text=True, timeout=180)
        assert result.returncode == 0, result.stdout + result.stderr

    def start(self):
        with (self._directory / "broker.log").open("ab") as log:
            self._process = subprocess.Popen([*self._java, "kafka.Kafka", self._properties], stdout=log, stderr=log)
        wait_until(self._answers, "Kafka to start")

    def _answers(self):
        assert self._process.poll() is None, (self._directory / "broker.log").read_text()
        api_versions_request = bytes.fromhex("0000000a 0012 0000 00000001 ffff")
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
                connection.sendall(api_versions_request)
                return bool(connection.recv(4))
        except OSError:
            return False

    def stop(self):
        """As a crash: nothing is handed over or closed."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def set_password(self, password):
        self._tool(
            *("kafka.admin.ConfigCommand", "--bootstrap-server", self.address, "--alter", "--entity-type", "users"),
            *("--entity-name", USER, "--add-config", f"SCRAM-SHA-512=[password={password}]"),
        )

    def log_of(self, topic):
        """What the broker has on disk of a topic, in all its partitions."""
        return b"".join(path.read_bytes() for path in sorted(self._directory.glob(f"data/{topic}-*/*.log")))

    def section(self, **more):
        """The `kafka` section of a configuration, with topics and a group that nothing else uses."""
        name = uuid.uuid4().hex[:8]
        return {
            "bootstrapServers": [self.address],
            "topic": f"observations-{name}",
            "stateTopic": f"state-{name}",
            "group": f"detector-{name}",
            "partitions": 2,
            **more,
        }

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One broker for each worker, whose tests run one at a time. A test that stops it starts it again."""
    with Kafka(tmp_path_factory.mktemp("kafka"), secure=True) as broker:
        yield broker
