"""SASL and TLS against Apache's broker, with the options of Java's client."""

import base64
import json
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import Project
from kafka_server import JAVA, OPENSSL, PASSWORD, SECURITY, STORE_PASSWORD, USER, Broker
from web_project import stored_bytes


@pytest.fixture(scope="module")
def topic(kafka: Broker) -> str:
    name = kafka.create()
    kafka.send(name, ["hello"])
    return name


@pytest.fixture(scope="module")
def stores(kafka: Broker) -> Path:
    """Has Java's own keytool write the stores."""
    keytool = [JAVA / "keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt"]
    trust = [*keytool, "-importcert", "-file", "broker.pem", "-storepass", STORE_PASSWORD]
    export = f"-export -in client.pem -inkey client.key -out key.p12 -passout pass:{STORE_PASSWORD}"
    convert = (
        f"-srckeystore key.p12 -srcstorepass {STORE_PASSWORD} -srcalias 1 -destkeystore key.jks"
    )
    convert += f" -deststoretype JKS -deststorepass {STORE_PASSWORD} -destkeypass key-password"
    for command in [
        [*trust, "-keystore", "trust.jks", "-storetype", "JKS"],
        [*trust, "-keystore", "trust.p12", "-storetype", "PKCS12"],
        [OPENSSL, "pkcs12", *export.split()],
        [*keytool, "-importkeystore", *convert.split()],
    ]:
        subprocess.run(command, cwd=kafka.folder, check=True, capture_output=True)
    return kafka.folder


def source(kafka: Broker, topic: str, protocol: str, options: dict[str, object]) -> str:
    settings = {"bootstrap.servers": kafka.addresses[protocol], "security.protocol": protocol}
    given = "".join(f", `kafka.{name}` => r'{text}'" for name, text in (settings | options).items())
    return f"read_kafka(subscribe => '{topic}', startingOffsets => 'earliest'{given})"


def login(module: str, password: str = PASSWORD) -> str:
    return f'kafkashaded.{SECURITY}.{module} required username="{USER}" password="{password}";'


def read(project: Project, table: str) -> list[str]:
    return [row["v"] for row in project.sql(f"SELECT string(value) AS v FROM {table}")]


def refusal(project: Project, table: str) -> str:
    return project.weir("sql", f"SELECT * FROM {table}", status=1).stderr


@pytest.mark.parametrize(
    ("protocol", "mechanism", "module"),
    [
        ("SASL_PLAINTEXT", "PLAIN", "plain.PlainLoginModule"),
        ("SASL_SSL", "SCRAM-SHA-512", "scram.ScramLoginModule"),
    ],
)
def test_a_password_signs_in(
    project: Project, kafka: Broker, topic: str, protocol: str, mechanism: str, module: str
) -> None:
    def table(password: str) -> str:
        options = {"sasl.mechanism": mechanism, "sasl.jaas.config": login(module, password)}
        trust = {"ssl.truststore.location": kafka.folder / "broker.pem"}
        return source(kafka, topic, protocol, {**options, **trust})

    assert read(project, table(PASSWORD.replace("-", r"\55").replace("c", r"\c"))) == ["hello"]
    error = refusal(project, table("wrong-horse"))
    assert "error[SOURCE_REFUSED]: cannot sign in to Kafka" in error
    assert "wrong-horse" not in error


@pytest.mark.parametrize(
    "option",
    [
        """`kafka.sasl.jaas.config` => 'M required password="hörse battery";'""",
        r"""`kafka.sasl.jaas.config` => "M required clientSecret = \"horse battery\";" """,
        "`kafka.sasl.jaas.config` => 'M required password=battery;'",
        "`kafka.sasl.password` => 'horse battery'",
    ],
)
def test_a_syntax_error_shows_no_password(project: Project, option: str) -> None:
    code = f"CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_kafka(\n{option}) WHERE (;"
    project.write({"transformations/p.sql": code})
    error = project.weir("run", status=1).stderr
    assert b"battery" not in error.encode() + stored_bytes(project)
    line, caret = (each for each in error.splitlines() if " | " in each)
    assert line[caret.index("^") :] == ";"


def test_oauth_gets_a_token_for_the_client(project: Project, kafka: Broker, topic: str) -> None:
    asked = []

    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            asked.append((base64.b64decode(self.headers["Authorization"].split()[1]), body))
            parts = [{"alg": "none"}, {"sub": USER, "exp": int(time.time()) + 600}]
            encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts]
            token = b".".join(part.rstrip(b"=") for part in encoded).decode() + "."
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token}).encode())

    with HTTPServer(("127.0.0.1", 0), Tokens) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        options: dict[str, object] = {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{server.server_port}/token",
            "sasl.login.callback.handler.class": f"{SECURITY}.OAuthBearerLoginCallbackHandler",
            "sasl.jaas.config": f"{SECURITY}.oauthbearer.OAuthBearerLoginModule required "
            'clientId="app" clientSecret="s3cret" scope="kafka";',
        }
        try:
            assert read(project, source(kafka, topic, "SASL_PLAINTEXT", options)) == ["hello"]
        finally:
            server.shutdown()
    assert asked[0] == (b"app:s3cret", "grant_type=client_credentials&scope=kafka")


def test_javas_stores_serve_for_mutual_tls(
    project: Project, kafka: Broker, topic: str, stores: Path
) -> None:
    def table(trust: str, key: str, more: dict[str, object]) -> str:
        files = {"ssl.truststore.location": stores / trust, "ssl.keystore.location": stores / key}
        passwords = {f"ssl.{kind}store.password": STORE_PASSWORD for kind in ("trust", "key")}
        return source(kafka, topic, "SSL", {**files, **passwords, **more})

    assert read(project, table("trust.jks", "key.jks", {"ssl.key.password": "key-password"}))
    assert read(project, table("trust.p12", "key.p12", {}))
    assert read(project, table("broker.pem", "client-store.pem", {}))
    inline: dict[str, object] = {
        "ssl.truststore.certificates": (stores / "broker.pem").read_text(),
        "ssl.keystore.certificate.chain": (stores / "client.pem").read_text(),
        "ssl.keystore.key": (stores / "client.key").read_text(),
    }
    assert read(project, source(kafka, topic, "SSL", inline))

    (stores / "cut.jks").write_bytes((stores / "trust.jks").read_bytes()[:100])
    wrong: dict[str, object] = {"ssl.truststore.password": "not-the-one"}
    for trust, key, more, cause in [
        ("trust.jks", "key.p12", wrong, "does not open with its password"),
        ("trust.p12", "key.p12", wrong, "does not open with its password"),
        ("trust.jks", "key.jks", {}, "has no private key that its password opens"),
        ("cut.jks", "key.p12", {}, "is cut short"),
        ("server.properties", "key.p12", {}, "is not JKS, PKCS #12 or PEM"),
        ("absent.jks", "key.p12", {}, "does not exist"),
        ("client.pem", "key.p12", {}, "certificate verify failed"),
        ("trust.jks", "broker-store.pem", {}, "SOURCE_REFUSED"),
    ]:
        assert cause in refusal(project, table(trust, key, more))


def test_the_brokers_certificate_is_checked(project: Project, kafka: Broker, topic: str) -> None:
    options: dict[str, object] = {
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": login("plain.PlainLoginModule"),
    }
    table = source(kafka, topic, "SASL_SSL", options)
    assert "certificate verify failed" in refusal(project, table)
    trusting = os.environ | {"SSL_CERT_FILE": str(kafka.folder / "broker.pem")}
    project.weir("sql", f"SELECT * FROM {table}", env=trusting)

    options["ssl.truststore.location"] = kafka.folder / "broker.pem"
    # The same address, under a name that the certificate lacks.
    options["bootstrap.servers"] = kafka.addresses["SASL_SSL"].replace("127.0.0.1", "127.1")
    assert "certificate verify failed" in refusal(
        project, source(kafka, topic, "SASL_SSL", options)
    )
    options["ssl.endpoint.identification.algorithm"] = ""
    assert read(project, source(kafka, topic, "SASL_SSL", options)) == ["hello"]


def test_secrets_are_in_no_output_and_no_file(project: Project, kafka: Broker) -> None:
    topic = kafka.create()
    kafka.send(topic, ["hello"])
    options: dict[str, object] = {
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": login("plain.PlainLoginModule"),
    }
    literal = source(kafka, topic, "SASL_PLAINTEXT", options)
    by_name = literal.replace(PASSWORD, "' || secret('kafka', 'password') || '")
    project.write(
        {
            ".secrets/kafka/password": PASSWORD + "\n",
            "transformations/p.sql": f"""
                CREATE STREAMING TABLE raw AS SELECT string(value) AS v FROM STREAM {literal};
                CREATE MATERIALIZED VIEW copy AS SELECT * FROM {literal};
                CREATE VIEW live AS SELECT * FROM {by_name};""",
        }
    )
    project.weir("check", "transformations/p.sql")
    shown = [project.weir("plan"), project.weir("run", "--json", "--profile")]
    assert read(project, "live") == read(project, "copy") == ["hello"]
    kafka.allow(topic, "DESCRIBE")
    kafka.send(topic, ["more"])
    shown.append(project.weir("run", status=1))
    assert "grant the user the operation Read" in shown[-1].stderr
    project.write({"transformations/p.sql": f"CREATE VIEW live AS SELECT * FROM {literal}"})
    shown.append(project.weir("run", status=1))
    assert "the text of the view 'live' holds a secret" in shown[-1].stderr

    assert all("horse" not in result.stdout + result.stderr for result in shown)
    files = [path for path in (project.path / "warehouse").rglob("*") if path.is_file()]
    assert [path for path in files if b"horse" in path.read_bytes()] == []
