"""Reaching SQL Server: encryption, certificates, sign-in, settings and `weir connection test`."""

import json
import os
import signal
import socket

import pytest

from sqlserver_source import DRIVER, PASSWORD, certificates, make_certificate, opened, table
from sqlserver_standin.server import TLS_HANDSHAKE, StandIn
from sqlserver_standin.values import SqlError

COLUMNS = "id int PRIMARY KEY, word nvarchar(20)"


@pytest.fixture
def trusted(tmp_path_factory):
    """An authority, and its certificate for 127.0.0.1."""
    return certificates(tmp_path_factory.getbasetemp())


def findings(source, status: int, **options) -> list[dict]:
    done = source.project.weir("connection", "test", "db", "--json", status=status, **options)
    return json.loads(done.stdout)["findings"]


def said(source, status: int, *tables, env=None, **connection) -> str:
    source.define(*tables or ["tracked"], connection=connection)
    done = source.project.weir("connection", "test", "db", status=status, env=env)
    return done.stdout + done.stderr


@pytest.mark.parametrize("encryption", ["required", "strict"])
def test_nothing_readable_crosses_the_network_or_stays_behind(project, trusted, encryption):
    server = StandIn(trusted[1])
    with opened(project, server, trusted[0]) as source:
        source.create("tracked", COLUMNS, "(1, N'confidential')")
        source.define(
            "tracked", connection={"encryption": "strict"} if encryption == "strict" else {}
        )
        server.heard.clear()
        # FreeTDS would obey these, and log the password or send it in the clear.
        project.write({"own.conf": "[global]\nencryption = off\ndump file = dump\n"})
        stray = {"TDSVER": "7.0", "TDSDUMP": "dump", "FREETDSCONF": "own.conf"}
        source.sync(env=os.environ | stray)
        assert source.rows("tracked") == [(1, "confidential")]
        assert server.heard.startswith(TLS_HANDSHAKE) == (encryption == "strict")
        for word in ("confidential", "SELECT", source.name):
            assert word.encode("utf-16-le") not in server.heard
    assert not (project.path / "dump").exists()
    for path in (project.path / "warehouse").rglob("*"):
        assert path.is_dir() or b"Encryption=off" not in path.read_bytes(), path


@pytest.mark.parametrize("flaw", ["authority", "name", "expired", "absent", "strict"])
def test_the_password_is_not_sent_to_a_server_that_is_not_trusted(project, trusted, tmp_path, flaw):
    authority, name, certificate = trusted[0], "IP:127.0.0.1", None
    if flaw in ("authority", "strict"):
        authority = make_certificate(tmp_path / "stranger.pem", "")
    if flaw != "absent":
        name = "DNS:db.example" if flaw == "name" else name
        certificate = make_certificate(tmp_path / "a.pem", name, authority, int(flaw != "expired"))
    server = StandIn(certificate)
    with opened(project, server, trusted[0]) as source:
        source.create("tracked", COLUMNS)
        level = {"encryption": "strict"} if flaw == "strict" else {}
        assert "no trusted certificate for '127.0.0.1'" in said(source, 1, **level)
        if flaw == "absent":
            assert "offers no encryption" in said(
                source, 1, ca_file=None, trust_server_certificate=True
            )
        assert source.name not in server.sign_ins

        way_out, warning = {
            "authority": ({"ca_file": str(authority)}, ""),
            "strict": ({"ca_file": str(authority)}, ""),
            "name": ({"host_name_in_certificate": "db.example"}, ""),
            "expired": ({"ca_file": None, "trust_server_certificate": True}, "is not checked"),
            "absent": ({"encryption": "optional"}, "unencrypted"),
        }[flaw]
        report = said(source, 0, **way_out | level)
        assert warning in report
        assert ("warning" in report) == bool(warning)


def test_without_a_ca_file_the_machines_authorities_count(mssql, trusted):
    server = mssql.standin
    mssql.create("tracked", COLUMNS)
    assert "certificate" in said(mssql, 1, ca_file=None, env={})
    assert mssql.name not in server.sign_ins
    assert "is ready" in said(mssql, 0, ca_file=None, env={"SSL_CERT_FILE": str(trusted[0])})


def test_a_wildcard_certificate_is_accepted_by_its_own_spelling(project, trusted, tmp_path):
    certificate = make_certificate(tmp_path / "wild.pem", "DNS:*.db.example", trusted[0])
    with opened(project, StandIn(certificate), trusted[0]) as source:
        source.create("tracked", COLUMNS)
        assert "certificate" in said(source, 1, host_name_in_certificate="*.other.example")
        assert "is ready" in said(source, 0, host_name_in_certificate="*.db.example")


def test_a_driver_can_be_named(mssql):
    mssql.create("tracked", COLUMNS)
    folder = mssql.project.path / "Józef's {drivers}; ☃"
    folder.symlink_to(DRIVER.parent)
    assert "is ready" in said(mssql, 0, driver=f"{folder.name}/libtdsodbc.so")
    mssql.project.write({"odbcinst.ini": f"[FreeTDS]\nDriver = {DRIVER}\n"})
    registered = {"ODBCSYSINI": str(mssql.project.path)}
    assert "is ready" in said(mssql, 0, driver="FreeTDS", env=registered)
    absent = said(mssql, 1, driver="ODBC Driver 18 for SQL Server", ca_file=None, env=registered)
    assert "driver that could not be loaded" in absent


def test_refused_sign_ins_say_why_and_show_no_password(mssql):
    mssql.create("tracked", COLUMNS)
    wrong = said(mssql, 1, password="not-the-password")
    assert "refused the sign-in" in wrong
    assert "not-the-password" not in wrong
    assert "CREATE USER" in said(mssql, 1, database="weir_test_absent")

    mssql.define("tracked")
    mssql.standin.refusal = SqlError(40613, f"Not available for {PASSWORD}.")
    output = mssql.sync(status=1)
    assert "SOURCE_UNAVAILABLE" in output
    assert "Not available for [REDACTED]" in output


def test_a_server_that_does_not_answer_is_given_up(mssql):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = {"host": "127.0.0.1", "port": silent.getsockname()[1]}
        mssql.define("tracked", connection=address)
        assert "SOURCE_UNAVAILABLE" in mssql.sync(status=1)

        silent.listen()
        silent.settimeout(60)
        with mssql.project.start("run") as process, silent.accept()[0]:
            process.send_signal(signal.SIGTERM)
            assert "Stopped" in process.communicate(timeout=10)[1]
        with mssql.project.start("run") as process:
            with silent.accept()[0] as hung_up:
                hung_up.recv(1000)
            assert "SOURCE_UNAVAILABLE" in process.communicate(timeout=10)[1]
        assert "no answer for 1 second" in said(mssql, 1, connect_timeout=1, **address)


def test_wrong_settings_are_refused_before_any_contact(mssql):
    for connection, message in [
        ({"host": "127.0.0.1\nencryption = off"}, "is not a host name"),
        ({"host": "127.0.0.1\\SQLEXPRESS"}, "of a named instance too"),
        ({"port": 70000}, "from 1 to 65535"),
        ({"password": None}, "has no `password`"),
        ({"password": "a\0b"}, "has a NUL"),
        ({"encryption": "off"}, "optional"),
        ({"trust_server_certificate": True}, "turns off the check"),
        ({"ca_file": "absent.pem"}, "cannot be read"),
        ({"ca_file": "password"}, "no certificate"),
        ({"driver": "PostgreSQL"}, "neither Microsoft's driver nor FreeTDS"),
        ({"authentication": "entra"}, "authentication"),
    ]:
        assert message in said(mssql, 1, **connection)
    assert mssql.standin.sign_ins == ["sa"]


def test_the_statements_of_a_connection_test_make_the_source_ready(mssql):
    mssql.run(f"ALTER DATABASE {mssql.name} SET ALLOW_SNAPSHOT_ISOLATION OFF")
    masked = "mail varchar(9) MASKED WITH (FUNCTION = 'default()')"
    mssql.run(f"CREATE TABLE [o'r]]s] (id int PRIMARY KEY, {masked})")
    mssql.run(
        "CREATE TABLE [l'og] (id int PRIMARY KEY); CREATE TABLE heap (id int NOT NULL UNIQUE)"
    )
    mssql.run("INSERT INTO [o'r]]s] VALUES (1, 'a'); INSERT INTO [l'og] VALUES (1)")
    logged = table("l'og", {"capture": "cdc"}, to="log")
    mssql.define(table("o'r]s", to="orders"), logged, "heap")

    def mend(status: int) -> str:
        fixes = [fix for each in findings(mssql, status) for fix in each["fixes"]]
        for fix in fixes:
            mssql.run(fix.rpartition("run: ")[2])
        return " ".join(fixes)

    assert mend(1).count("GRANT SELECT") == 3
    assert "sp_cdc_enable_db" in mend(1)
    assert "ALLOW_SNAPSHOT_ISOLATION" in mend(0)
    mssql.run("ALTER TABLE heap ADD later int")
    assert "@capture_instance = N'dbo_heap_2'" in mend(0)
    report = findings(mssql, 0)
    assert [each["text"] for each in report[1:]] == [
        "dbo.o'r]s is read by Change Tracking",
        "dbo.l'og is read by CDC",
        "dbo.heap is read by CDC",
    ]
    mssql.sync()
    assert (mssql.rows("orders"), mssql.rows("log")) == ([(1, "a")], [(1,)])


def test_tables_that_cannot_be_followed_are_refused_and_risks_are_named(mssql):
    mssql.create("captured_heap", "id int, body xml")
    mssql.create("captured", "id int PRIMARY KEY, word varchar(9) COLLATE Cyrillic_General_CI_AS")
    mssql.create("tracked", COLUMNS)
    mssql.run("CREATE VIEW seen AS SELECT id FROM tracked")
    mssql.run(f"GRANT SELECT ON seen TO {mssql.name}")
    mssql.run(f"ALTER DATABASE {mssql.name} SET CHANGE_TRACKING (CHANGE_RETENTION = 30 MINUTES)")
    mssql.state.find(["captured"]).partitions = 2
    mssql.state.fork = None
    cases = {
        "has no key by which to join": table("captured_heap", scd_type="APPEND_ONLY"),
        "cannot compare": table("captured_heap", to="b", primary_keys=["body"]),
        "is a view": "seen",
        "did you mean 'tracked'": "trakced",
        "only by its own primary key": table(
            "tracked", {"capture": "change_tracking"}, "c", primary_keys=["word"]
        ),
        "no capture instance 'x'": table("captured", {"capture_instance": "x"}, "d"),
        "capture_mode": table("tracked", {"capture_mode": "cdc"}, "e"),
        "has a cursor": table(
            "tracked", to="f", query_based_connector_config={"cursor_column": "id"}
        ),
        "for only 30 minutes": "tracked",
        "may garble what is not ASCII in word": "captured",
    }
    report = said(mssql, 1, *cases.values())
    for message in [*cases, "partition that is switched", "may go unnoticed"]:
        assert message in report
    assert "has no schema 'sales'" in said(mssql, 1, {"schema": {"source_schema": "sales"}})
