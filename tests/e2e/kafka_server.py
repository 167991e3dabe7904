"""Apache Kafka's own broker on loopback, from .deps/kafka, with Java's clients to drive it."""

import itertools
import json
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
JAVA = ROOT / ".deps/test/lib/jvm/bin"
OPENSSL = ROOT / ".deps/test/bin/openssl"
USER = "alice"
PASSWORD = "correct-horse-battery"
STORE_PASSWORD = "staple-of-stores"
LISTENERS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL", "CONTROLLER"]
SECURITY = "org.apache.kafka.common.security"

Record = dict[str, Any]


class Broker:
    """Listens with each of Kafka's four protocols. `SSL` asks for the certificate in client.pem.

    In `folder`, broker.pem is the certificate to trust, which names 127.0.0.1 alone. A topic is
    open to everyone until `allow` is called for it. Keys and values are Latin-1 text.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with ExitStack() as held:
            probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in LISTENERS]
            ports = [probe.getsockname()[1] for probe in probes]
        self.addresses = {n: f"127.0.0.1:{p}" for n, p in zip(LISTENERS, ports, strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        self.numbers = itertools.count()
        for name in ("broker", "client"):
            self._make_certificate(name)
        lines = [f"{key}={value}\n" for key, value in self._settings().items()]
        (folder / "server.properties").write_text("".join(lines))
        command = [JAVA / "java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        command += [f"-Djava.io.tmpdir={folder}", "-cp", f"{ROOT}/.deps/kafka/*"]
        command += [Path(__file__).with_name("KafkaDriver.java"), "server.properties", self.address]
        command += [f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )

    def _make_certificate(self, name: str) -> None:
        command = [OPENSSL, "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-noenc", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-days", "2", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        both = [(self.folder / f"{name}.{kind}").read_text() for kind in ("key", "pem")]
        (self.folder / f"{name}-store.pem").write_text("".join(both))

    def _settings(self) -> dict[str, Any]:
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        protocols = [f"{name}:{name}" for name in LISTENERS[:-1]]
        logins = {
            "plain": f'plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-512": "scram.ScramLoginModule required;",
            "oauthbearer": "oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";',
        }
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(listeners),
            "listener.security.protocol.map": ",".join([*protocols, "CONTROLLER:PLAINTEXT"]),
            "num.network.threads": 1,
            "num.io.threads": 2,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 2_000_000,
            "log.index.size.max.bytes": 100_000,
            # Only `expire` deletes records, however old their timestamps are.
            "log.initial.task.delay.ms": 86_400_000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "broker-store.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": "client.pem",
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
        } | {
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config": f"{SECURITY}.{login}"
            for listener in ("sasl_plaintext", "sasl_ssl")
            for mechanism, login in logins.items()
        }

    def call(self, do: str, **request: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps({"do": do, **request}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, (self.folder / "log").read_text()
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def create(self, partitions: int = 1, name: str = "", **configs: Any) -> str:
        """Gives the topic's name. In those of `configs`, an underscore stands for a dot."""
        name = name or f"topic{next(self.numbers)}"
        dotted = {key.replace("_", "."): value for key, value in configs.items()}
        self.call("create", topic=name, number=partitions, configs=dotted)
        return name

    def grow(self, topic: str, partitions: int) -> None:
        self.call("grow", topic=topic, number=partitions)

    def delete(self, topic: str) -> None:
        self.call("delete", topic=topic)

    def expire(self, topic: str, before: int, partition: int = 0) -> None:
        """Moves the partition's start, as retention does."""
        self.call("expire", topic=topic, number=partition, before=before)

    def allow(self, topic: str, operation: str) -> None:
        self.call("allow", topic=topic, operation=operation, principal=f"User:{USER}")

    def send(
        self,
        topic: str,
        records: Iterable[str | Record],
        transaction: str = "",
        compression: str = "none",
        times: int = 1,
    ) -> list[int]:
        """A string is a value for partition 0. Gives the partition of each record."""
        whole = [{"value": r, "partition": 0} if isinstance(r, str) else r for r in records]
        settings = {"transaction": transaction, "compression": compression, "times": times}
        partitions: list[int] = self.call("send", topic=topic, records=whole, **settings)
        return partitions

    def read(self, topic: str) -> list[Record]:
        records: list[Record] = self.call("read", topic=topic)
        return sorted(records, key=lambda record: (record["partition"], record["offset"]))


@contextmanager
def running() -> Iterator[Broker]:
    folder = Path(tempfile.mkdtemp(prefix="weir-kafka-"))
    try:
        broker = Broker(folder)
        with broker.process:
            try:
                yield broker
            finally:
                broker.process.kill()
    finally:
        shutil.rmtree(folder)
