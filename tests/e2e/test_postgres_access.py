"""Connections, privileges, `weir connection test` and `weir connection drop`."""

import re
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness import ROOT, Project
from postgres_copy import APPEND_ONLY, Copy, copying
from postgres_server import PASSWORD, free_port, running

STATEMENT = re.compile(r"\b(?:ALTER|CREATE|GRANT|SELECT) .*;$", re.MULTILINE)


def sign_in_as_new_user(pg: Copy, attributes: str = "") -> str:
    user = f"{pg.database} Reader"
    pg.sql(f"""CREATE ROLE "{user}" LOGIN {attributes} PASSWORD '{PASSWORD}'""")
    pg.connection["user"] = user
    return f'"{user}"'


def apply_fixes(pg: Copy) -> str:
    report = pg.weir("connection", "test", "db", status=1)
    pg.sql("\n".join(STATEMENT.findall(report)))
    return report


def use_own(pg: Copy, **slot_config: str) -> None:
    catalog = {"source_catalog": pg.database, "postgres": {"slot_config": slot_config}}
    pg.definition["source_configurations"] = [{"catalog": catalog}]


def test_the_printed_statements_are_all_that_a_new_server_and_user_need(project: Project) -> None:
    with running() as server:
        server.run("""ALTER SYSTEM SET wal_level = replica; ALTER SYSTEM SET max_wal_senders = 0;
                      ALTER SYSTEM SET max_replication_slots = 0""")
        for name in ("wal_level", "max_wal_senders", "max_replication_slots"):
            del server.settings[name]
        server.restart()
        pg = Copy(server, project, "postgres")
        pg.sql("""REVOKE ALL ON SCHEMA public FROM PUBLIC;
                  CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                  CREATE TABLE named (id int); CREATE TABLE log (id int);
                  INSERT INTO t VALUES (1); INSERT INTO named VALUES (1); INSERT INTO log VALUES (1)""")
        sign_in_as_new_user(pg)
        pg.take("t", named={"primary_keys": ["id"]}, log=APPEND_ONLY)
        assert "SOURCE_REFUSED" in pg.run(status=1).text
        apply_fixes(pg)
        server.restart()
        pg.weir("connection", "test", "db")
        assert pg.slot() == ""
        pg.run()
        pg.sql("UPDATE t SET id = 2; UPDATE named SET id = 2; INSERT INTO log VALUES (2)")
        pg.run()
        for name in ("t", "named", "log"):
            pg.assert_equal(name)

        pg.sql("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
        pg.take("t", "later")
        assert "public.later is not in the publication" in apply_fixes(pg)
        pg.run()
        pg.assert_equal("later")
        assert "to its owner" in pg.weir("connection", "drop", "db", "--force")
        assert pg.slot() == ""


def test_an_owner_who_may_replicate_needs_no_administrator(pg: Copy) -> None:
    user = sign_in_as_new_user(pg, "REPLICATION")
    pg.sql(f"""GRANT CREATE ON DATABASE {pg.database} TO {user};
               CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t OWNER TO {user};
               CREATE TABLE old (id int PRIMARY KEY); ALTER TABLE old OWNER TO {user};
               INSERT INTO t VALUES (1)""")
    pg.take("t", "old")
    pg.weir("connection", "test", "db")
    assert pg.sql("TABLE pg_publication") == ""
    pg.run()
    pg.take("t")
    pg.run()
    # A table that is no longer copied may lose its key and still be updated.
    pg.sql("ALTER TABLE old DROP CONSTRAINT old_pkey; UPDATE old SET id = 1; UPDATE t SET id = 2")
    pg.run()
    pg.assert_equal("t")
    assert "dropped the replication slot" in pg.weir("connection", "drop", "db", "--force")
    assert (pg.slot(), pg.sql("TABLE pg_publication")) == ("", "")
    pg.run(status=1)
    pg.run("--full-refresh-all")
    assert pg.slot() != ""


def test_the_users_own_slot_and_publication_are_used_and_left_alone(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
              CREATE TABLE part PARTITION OF t DEFAULT; CREATE TABLE other (id int PRIMARY KEY);
              INSERT INTO t VALUES (1)""")
    use_own(pg, slot_name=pg.database, publication_name="mine")
    pg.take("t")
    assert "the publication mine does not exist" in pg.run(status=1).text
    pg.sql("CREATE PUBLICATION mine FOR TABLE t, other")
    assert "by partition" in apply_fixes(pg)
    if pg.server.version() >= 15:
        pg.sql("ALTER PUBLICATION mine SET TABLE t WHERE (id > 0), other")
        assert "only some rows or columns" in apply_fixes(pg)
    pg.run()
    pg.sql("INSERT INTO t VALUES (-1); INSERT INTO other VALUES (1)")
    pg.run()
    pg.assert_equal("t")
    assert "which weir did not make" in pg.weir("connection", "drop", "db", "--force")
    assert (pg.slot(), pg.sql("SELECT count(*) FROM pg_publication_tables")) == (pg.database, "2")


@pytest.mark.parametrize("scope", ["ALL TABLES", "TABLES IN SCHEMA public"])
def test_a_publication_of_many_tables_is_used(pg: Copy, scope: str) -> None:
    if "SCHEMA" in scope and pg.server.version() < 15:
        pytest.skip("came with PostgreSQL 15")
    pg.sql(f"CREATE TABLE t (id int PRIMARY KEY); CREATE PUBLICATION mine FOR {scope}")
    use_own(pg, publication_name="mine")
    pg.take("t")
    pg.run()
    pg.sql("INSERT INTO t VALUES (1)")
    assert pg.run().copies == []
    pg.assert_equal("t")
    pg.sql("ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (2); ALTER TABLE t SET LOGGED")
    pg.run()
    pg.assert_equal("t")
    pg.sql("""CREATE SCHEMA away; ALTER TABLE t SET SCHEMA away; INSERT INTO away.t VALUES (3);
              ALTER TABLE away.t SET SCHEMA public""")
    if "SCHEMA" in scope:
        assert "has been in another schema" in pg.run(status=1).text
        pg.run("--full-refresh", "t")
    assert pg.run().copies == []
    pg.assert_equal("t")


def test_a_user_who_may_not_write_to_the_log_can_follow_it(pg: Copy) -> None:
    user = sign_in_as_new_user(pg, "REPLICATION")
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY); GRANT SELECT ON t TO {user};
               CREATE PUBLICATION mine FOR TABLE t;
               ALTER ROLE {user} SET default_transaction_read_only = on""")
    emit = pg.sql("""SELECT string_agg(oid::regprocedure::text, ',') FROM pg_proc
                     WHERE proname = 'pg_logical_emit_message'""")
    pg.sql(f"REVOKE ALL ON FUNCTION {emit} FROM PUBLIC")
    use_own(pg, publication_name="mine")
    pg.take("t")
    pg.run()
    pg.sql("INSERT INTO t VALUES (1)")
    pg.run()
    pg.assert_equal("t")


def test_event_triggers_have_their_search_path(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY);
              CREATE TABLE audit (tag text);
              CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO audit VALUES (tg_tag); END';
              CREATE EVENT TRIGGER note ON ddl_command_end EXECUTE FUNCTION note()""")
    pg.take("t", "u")
    pg.run()
    pg.take("t")
    assert "public.u was taken out of the publication" in pg.run().text
    pg.weir("connection", "drop", "db", "--force")
    assert pg.sql("SELECT count(DISTINCT tag) FROM audit") == "3"


def test_a_policy_has_its_search_path(pg: Copy) -> None:
    user = sign_in_as_new_user(pg)
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
               CREATE TABLE allowed AS SELECT 1 AS n; GRANT SELECT ON t, allowed TO {user};
               CREATE FUNCTION may(id int) RETURNS bool LANGUAGE plpgsql
                 AS 'BEGIN RETURN id IN (TABLE allowed); END';
               ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (may(id))""")
    del pg.definition["connector_type"]
    pg.take("t")
    pg.run()
    assert pg.rows("t", "id") == [(1,)]
    pg.sql("DROP TABLE allowed")
    assert 'relation "allowed" does not exist' in pg.run(status=1).text


def test_a_published_table_that_loses_its_key_is_said_to_break_its_writers(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pg.take("t")
    pg.run()
    pg.sql("ALTER TABLE t DROP CONSTRAINT t_pkey")
    text = pg.run(status=1).text
    assert "every UPDATE and DELETE of public.t fails" in text
    assert "ALTER TABLE public.t REPLICA IDENTITY FULL;" in text
    assert "every UPDATE and DELETE of public.t fails" in apply_fixes(pg)
    pg.sql("UPDATE t SET id = 2")


def test_a_slot_that_is_left_behind_is_named(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY)")
    pg.take("t")
    pg.run()
    slot = pg.slot()
    del pg.definition["connector_type"]
    pg.save()
    for command in (["run", "--full-refresh-all"], ["connection", "test", "db"]):
        assert re.search(f"{slot} keeps .* does not read it", pg.weir(*command))
    spec = pg.project.path / "weir.yml"
    spec.write_text(spec.read_text().replace('"copy"', '"renamed"'))
    assert f"{slot} is another pipeline's" in pg.weir("connection", "test", "db")
    report = pg.weir("connection", "drop", "db", "--force")
    assert pg.slot() == slot
    pg.sql("\n".join(STATEMENT.findall(report)))
    assert (pg.slot(), pg.sql("TABLE pg_publication")) == ("", "")


def test_rows_and_columns_that_the_user_may_not_see_are_not_passed_over(pg: Copy) -> None:
    user = sign_in_as_new_user(pg, "REPLICATION")
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY, secret text); INSERT INTO t VALUES (1, 'a'), (2, 'b');
               CREATE PUBLICATION mine FOR TABLE t; GRANT SELECT (id) ON t TO {user};
               ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id = 1)""")
    use_own(pg, publication_name="mine")
    pg.take("t")
    assert "row-level security" in pg.run(status=1).text
    apply_fixes(pg)
    assert "permission denied" in pg.run(status=1).text
    pg.take(t={"exclude_columns": ["secret"]})
    pg.run()
    assert pg.project.table("t") == [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"password": "not-the-password"}, "SOURCE_REFUSED.*password authentication failed"),
        ({"password": ""}, "SOURCE_REFUSED.*no password supplied"),
        ({"database": "host=x dbname=y"}, 'SOURCE_REFUSED.*"host=x dbname=y" does not exist'),
        ({"port": 0}, "INVALID_OPTION.*`port`"),
        ({"pasword": "not-the-password"}, "INVALID_OPTION.*`pasword`"),
        ({"host": "postgresql://127.0.0.1/x"}, "INVALID_OPTION.*more than a host"),
        ({"sslmode": "require"}, "SOURCE_REFUSED.*does not support SSL"),
    ],
)
def test_a_wrong_setting_is_named(pg: Copy, settings: dict[str, Any], expected: str) -> None:
    pg.connection |= settings
    pg.take("t")
    text = pg.run(status=1).text
    assert re.search(expected, text)
    assert PASSWORD not in text


def test_a_wrong_name_gets_a_suggestion(pg: Copy) -> None:
    pg.sql("CREATE TABLE orders (id int PRIMARY KEY)")
    pg.take("ordres")
    assert "did you mean 'orders'" in pg.run(status=1).text
    pg.definition["objects"] = [{"schema": {"source_schema": "pubilc"}}]
    pg.save()
    assert "did you mean 'public'" in pg.run(status=1).text


def test_the_password_is_in_no_file_of_the_warehouse(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pg.project.write({"secret": PASSWORD + "\n"})
    pg.connection["password"] = "${file.secret}"
    pg.take("t")
    assert PASSWORD not in pg.run().text + pg.weir("connection", "test", "db")
    files = [path for path in (pg.project.path / "warehouse").rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_a_server_that_is_down_or_silent_does_not_hang_weir(pg: Copy) -> None:
    pg.connection["port"] = free_port()
    pg.take("t")
    assert re.search("SOURCE_UNAVAILABLE.*Connection refused", pg.run(status=1).text)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pg.connection |= {"port": silent.getsockname()[1], "connect_timeout": 600}
        pg.save()
        with pg.project.start("run") as weir, silent.accept()[0]:
            weir.send_signal(signal.SIGINT)
            assert weir.wait(10) != 0
        pg.connection["connect_timeout"] = 1
        pg.save()
        assert "no answer in 1 second" in pg.weir("connection", "test", "db", status=1)


def make_certificate(folder: Path, name: str, *options: str) -> None:
    command = [str(ROOT / ".deps/servers/bin/openssl"), "req", "-x509", "-config", "/dev/null"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def test_tls_checks_both_sides(project: Project) -> None:
    signed = ["-CA", "authority.crt", "-CAkey", "authority.key"]
    for name in ("authority", "stranger"):
        make_certificate(project.path, name, "-addext", "basicConstraints=critical,CA:TRUE")
    make_certificate(project.path, "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make_certificate(project.path, "postgres", *signed)
    with running() as server, copying(server, project) as pg:
        for name in ("server.crt", "server.key", "authority.crt"):
            server.put(name, (project.path / name).read_bytes())
        rules = b"hostssl all all all scram-sha-256\n"
        server.put("pg_hba.conf", b"hostssl all reader all cert map=m\n" + rules)
        server.put("pg_ident.conf", b"m postgres reader\n")
        server.settings |= {"ssl": "on", "ssl_ca_file": "authority.crt"}
        server.restart()
        pg.sql("""CREATE ROLE reader LOGIN SUPERUSER; CREATE TABLE t (id int PRIMARY KEY, v text);
                  INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 5000) i""")
        base = pg.connection | {"user": "reader", "password": "", "sslrootcert": "authority.crt"}
        client = {"sslcert": "postgres.crt", "sslkey": "postgres.key"}
        for wrong, expected in [
            (client | {"sslrootcert": "stranger.crt"}, "certificate verify failed"),
            (client | {"host": "localhost"}, "does not match host name"),
            (client | {"sslmode": "disable"}, "no pg_hba.conf entry"),
            ({}, "requires a valid client certificate"),
        ]:
            pg.connection = base | wrong
            pg.take("t")
            assert re.search(f"SOURCE_REFUSED.*{expected}", pg.run(status=1).text)
        pg.connection = base | client
        pg.save()
        assert "with TLS" in pg.weir("connection", "test", "db")
        pg.run()
        pg.sql("UPDATE t SET v = upper(v)")
        pg.run()
        pg.assert_equal("t")
