"""The Salesforce connector, against the stand-in of salesforce_org.py."""

import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

import pytest

from harness import Project
from loopback import Reply, Request, serving
from salesforce_org import CLIENT_ID, CLIENT_SECRET, REFRESH_TOKEN, Org
from soql import Fault
from web_project import column, ingest, seconds_to_stop, stored_bytes, types

SWEEP = {"query_based_connector_config": {"hard_deletion_sync_min_interval_in_seconds": 0}}


@pytest.fixture
def org(monkeypatch: pytest.MonkeyPatch) -> Iterator[Org]:
    monkeypatch.setenv("SF_SECRET", CLIENT_SECRET)
    with serving() as server:
        org = Org(server)
        org.create("Account", Name="string")
        yield org


def connection(org: Org, **settings: Any) -> dict[str, Any]:
    usual = {"type": "salesforce", "instance_url": org.server.url, "client_id": CLIENT_ID}
    return usual | {"client_secret": "${env.SF_SECRET}"} | settings


def table(name: str = "Account", **configuration: Any) -> dict[str, Any]:
    source = {"source_schema": "objects", "source_table": name}
    return {"table": source | {"table_configuration": configuration}}


def accounts(org: Org, count: int) -> list[str]:
    """They are older than any overlap."""
    keys = [org.insert("Account", Name=f"a{i:03}") for i in range(count)]
    org.pass_time(hours=3)
    return keys


def names(project: Project) -> list[str]:
    return column(project, "account", "Name")


def live_names(org: Org) -> list[str]:
    return sorted(each["Name"] for each in org.tables["Account"].current() if not each["IsDeleted"])


def on_call(org: Org, part: str, number: int, action: Callable[[], Reply | None]) -> None:
    """Does `action` before the `number`th request from now whose target has `part`."""
    seen = []

    def before(request: Request) -> Reply | None:
        if part not in request.target:
            return None
        seen.append(request)
        return action() if len(seen) == number else None

    org.before = before


def test_changes_and_soft_deletes_follow_a_snapshot(project: Project, org: Org) -> None:
    org.page_size = 3
    keys = accounts(org, 8)
    org.delete("Account", keys[0])
    ingest(project, connection(org), table())
    log = project.weir("run").stderr
    assert names(project) == live_names(org)

    org.pass_time(minutes=10)
    org.update("Account", keys[1], Name="renamed")
    org.delete("Account", keys[2])
    org.update("Account", keys[0], IsDeleted=False)
    org.insert("Account", Name="O'Brien")
    org.queries.clear()
    log += project.weir("run").stderr
    assert names(project) == live_names(org)
    assert all("SystemModstamp >=" in query for query in org.queries)
    for secret in [CLIENT_SECRET, *org.sessions]:
        assert secret not in log
        assert secret.encode() not in stored_bytes(project)


@pytest.mark.parametrize("scd", ["SCD_TYPE_2", "APPEND_ONLY"])
def test_d7_late_and_tied_stamps_arrive_once(project: Project, org: Org, scd: str) -> None:
    org.insert("Account", Name="seen")
    ingest(project, connection(org), table(scd_type=scd))
    project.weir("run")
    org.insert("Account", Name="tied")
    org.insert("Account", Name="late", SystemModstamp=org.now - timedelta(minutes=4))
    project.weir("run")
    project.weir("run")
    assert names(project) == ["late", "seen", "tied"]


def test_a_change_behind_a_long_poll_is_not_lost(project: Project, org: Org) -> None:
    org.page_size = 2
    ingest(project, connection(org), table())
    project.weir("run")
    keys = accounts(org, 5)

    def meanwhile() -> None:
        org.update("Account", keys[0], Name="behind")
        org.pass_time(minutes=30)
        org.update("Account", keys[4], Name="ahead")
        org.locators.clear()

    on_call(org, "/query/", 1, meanwhile)
    project.weir("run")
    assert {"ahead", "a000"} <= set(names(project))
    project.weir("run")
    assert names(project) == live_names(org)


def test_a_mass_update_is_not_polled_for_ever(project: Project, org: Org) -> None:
    accounts(org, 5)
    ingest(project, connection(org), table())
    project.weir("run")
    org.locators.clear()
    project.weir("run")
    assert [records for _, records in org.locators.values()] == [[]]


def test_d6_rest_and_bulk_give_the_same_typed_values(project: Project, org: Org) -> None:
    kinds = {"Text": "textarea", "Flag": "boolean", "Day": "date", "Seen": "datetime", "At": "time"}
    kinds |= {"Count": "int", "Size": "double", "Share": "percent", "City": "string"}
    thing = org.create("Thing", "SystemModstamp", **kinds, Address="address", Body="base64")
    thing.add_field("Amount", "currency", precision=18, scale=2)
    values = {
        "Text": ' a "b",\r\nC:\\ é😀\\',
        "Flag": True,
        "Day": date(1700, 1, 1),
        "Seen": datetime(4000, 12, 31, tzinfo=timezone.utc),
        "At": "10:30:00.000Z",
        "Count": -7,
        "Size": 1.5e-7,
        "Share": 12.5,
        "City": "null",
        "Amount": Decimal("9007199254740993.01"),
    }
    org.insert("Thing", **values)
    org.insert("Thing")
    org.pass_time(hours=3)
    ingest(project, connection(org), table("Thing"))
    assert "Body" in project.weir("run").stderr
    by_rest = sorted(project.read_with_deltalake("thing"), key=lambda row: row["Id"])
    assert [{name: row[name] for name in values} for row in by_rest] == [
        values,
        dict.fromkeys(values),
    ]
    assert types(project, "thing") == {
        "Id": "string",
        "IsDeleted": "boolean",
        "SystemModstamp": "timestamp",
        "Text": "string",
        "Flag": "boolean",
        "Day": "date",
        "Seen": "timestamp",
        "At": "string",
        "Count": "int",
        "Size": "double",
        "Share": "double",
        "City": "string",
        "Amount": "decimal(38,22)",
    }
    assert not org.jobs

    bulk = table("Thing")
    bulk["table"]["destination_table"] = "bulk"
    ingest(project, connection(org, bulk_threshold=2), bulk)
    project.weir("run")
    assert len(org.jobs) == 1
    assert sorted(project.read_with_deltalake("bulk"), key=lambda row: row["Id"]) == by_rest


@pytest.mark.parametrize("failure", ["refused", "failed"])
def test_bulk_falls_back_to_rest(project: Project, org: Org, failure: str) -> None:
    accounts(org, 5)
    org.tables["Account"].takes_bulk = failure != "refused"
    org.job_states = ["InProgress", "Failed"]
    ingest(project, connection(org, bulk_threshold=2), table())
    assert "through REST" in project.weir("run").stderr
    assert names(project) == live_names(org)


@pytest.mark.parametrize("route", ["rest", "bulk", "expired job"])
def test_a_snapshot_resumes(project: Project, org: Org, route: str) -> None:
    org.page_size = 4
    keys = accounts(org, 20)
    threshold = 1000 if route == "rest" else 2
    ingest(project, connection(org, bulk_threshold=threshold), table(), snapshot={"chunk_rows": 4})

    def stall_and_run_out() -> None:
        time.sleep(1.1)  # The driver saves a snapshot once a second.
        org.calls_allowed = org.calls_used + 1

    on_call(org, "Id%20%3E" if route == "rest" else "locator=", 1, stall_and_run_out)
    assert "no API calls left" in project.weir("run", status=1).stderr

    org.calls_allowed = 15_000
    org.update("Account", keys[0], Name="changed meanwhile")
    org.delete("Account", keys[19])
    org.server.requests.clear()
    org.queries.clear()
    if route == "expired job":
        org.jobs.clear()
    project.weir("run")
    assert names(project) == live_names(org)
    if route == "rest":
        assert f"Id > '{keys[7]}'" in org.queries[0]
    else:
        pages = [each.query for each in org.server.requests if each.path.endswith("/results")]
        assert (len(org.jobs), pages[0]["locator"]) == (1, "L8")


@pytest.mark.parametrize("fault", ["short", "headless", "endless"])
def test_a_faulty_bulk_page_is_not_published(project: Project, org: Org, fault: str) -> None:
    accounts(org, 3)

    def spoil(request: Request) -> Reply | None:
        if not request.path.endswith("/results"):
            return None
        reply = org.route(request)
        lines = reply.body.splitlines(keepends=True)
        reply.body = b"".join({"short": lines[:-1], "headless": lines[1:]}.get(fault, lines))
        if fault == "endless":
            del reply.headers["Sforce-Locator"]
        return reply

    org.before = spoil
    ingest(project, connection(org, bulk_threshold=2), table())
    assert "a page of Bulk results" in project.weir("run", status=1).stderr
    assert not (project.table_path("account") / "_delta_log").exists()


def test_a_sweep_finds_hard_deletes(project: Project, org: Org) -> None:
    keys = accounts(org, 4)
    ingest(project, connection(org), table())
    project.weir("run")
    org.purge("Account", keys[1])
    project.weir("run")
    assert len(names(project)) == 4  # The daily sweep is not due.
    ingest(project, connection(org, bulk_threshold=2), table(**SWEEP))
    project.weir("run")
    assert names(project) == live_names(org)
    assert "Name" not in next(iter(org.jobs.values())).fields


def test_formulas_change_with_no_stamp(project: Project, org: Org) -> None:
    rate = [2.0]
    org.tables["Account"].add_field("Score__c", "double", formula=lambda _: rate[0])
    accounts(org, 2)
    plain = table(salesforce_include_formula_fields=False)
    plain["table"]["destination_table"] = "plain"
    ingest(project, connection(org), table(), plain)
    project.weir("run")
    rate[0] = 3.0
    project.weir("run")
    assert column(project, "account", "Score__c") == [3.0, 3.0]
    assert names(project) == live_names(org)
    assert "Score__c" not in project.read_with_deltalake("plain")[0]


def test_d5_fields_come_and_go(project: Project, org: Org) -> None:
    account = org.tables["Account"]
    account.add_field("Old__c", "string")
    (key,) = accounts(org, 1)
    ingest(project, connection(org), table())
    project.weir("run")
    account.add_field("Active__c", "boolean")
    account.records[key]["Active__c"] = False
    project.weir("run")
    assert column(project, "account", "Active__c") == [False]

    def drop() -> None:
        del account.fields["Old__c"]

    org.update("Account", key, Name="later")
    on_call(org, "queryAll", 1, drop)  # After it was described.
    project.weir("run")
    assert [(row["Name"], row["Old__c"]) for row in project.table("account")] == [("later", None)]


def test_a_wide_object_is_read_in_parts_that_agree(project: Project, org: Org) -> None:
    fields = [f"A_field_with_a_very_long_name_{i:03}__c" for i in range(480)]
    org.create("Wide__c", "SystemModstamp", **dict.fromkeys(fields, "string"))
    keys = [org.insert("Wide__c", **dict.fromkeys(fields, text)) for text in "abc"]
    org.pass_time(hours=3)

    def change() -> None:
        org.update("Wide__c", keys[1], **dict.fromkeys(fields, "new"))
        org.before = hide_changes

    def hide_changes(request: Request) -> Reply | None:
        is_poll = "SystemModstamp >=" in request.query.get("q", "")
        return Reply({"done": True, "records": []}) if is_poll else None

    on_call(org, fields[-1], 1, change)
    ingest(project, connection(org), table("Wide__c"))
    project.weir("run")
    rows = project.read_with_deltalake("wide__c")
    assert sorted(tuple({row[name] for name in fields}) for row in rows) == [
        ("a",),
        ("c",),
        ("new",),
    ]


def test_a_whole_schema(project: Project, org: Org) -> None:
    accounts(org, 1)
    org.create("Setting", None, Name="string")
    org.create("AccountChangeEvent").queryable = False
    org.create("FieldDefinition").replicateable = False
    keys = [org.insert("Setting", Name=name) for name in "xy"]
    ingest(project, connection(org), {"schema": {"source_schema": "objects"}})
    project.weir("run")
    org.purge("Setting", keys[0])
    org.create("Invoice__c", "CreatedDate")
    invoice = org.insert("Invoice__c")
    project.weir("run")
    made = sorted(path.name for path in project.table_path("account").parent.iterdir())
    assert made == ["account", "invoice__c", "setting"]
    assert column(project, "setting", "Name") == ["y"]
    assert column(project, "invoice__c", "Id") == [invoice]


def test_an_ended_session_is_renewed(project: Project, org: Org) -> None:
    org.page_size = 2
    accounts(org, 5)
    project.write({"token.txt": REFRESH_TOKEN + "\n"})
    ingest(project, connection(org, refresh_token="${file.token.txt}"), table())
    on_call(org, "/query/", 1, org.sessions.clear)
    project.weir("run")
    assert names(project) == live_names(org)
    assert org.grants == ["refresh_token", "refresh_token"]


def test_limits(project: Project, org: Org) -> None:
    accounts(org, 1)

    def crowd() -> None:
        raise Fault("REQUEST_LIMIT_EXCEEDED", "ConcurrentPerOrgLongTxn Limit exceeded.", 403)

    on_call(org, "queryAll", 1, crowd)
    org.calls_used = 14_000
    ingest(project, connection(org), table())
    assert project.weir("run").stderr.count("of its 15,000 API calls") == 1
    assert names(project) == ["a000"]

    org.calls_used = 15_000
    org.server.requests.clear()
    assert "TotalRequests" in project.weir("run", status=1).stderr
    assert len(org.server.requests) == 2  # The sign-in, and one call that is not tried again.

    org.calls_used = 14_500
    ingest(project, connection(org, api_reserve=1000), table())
    assert "`api_reserve` keeps 1,000" in project.weir("run", status=1).stderr
    assert org.calls_used == 14_501


def test_the_recycle_bin_is_warned_of(project: Project, org: Org) -> None:
    accounts(org, 1)
    ingest(project, connection(org), table())
    project.weir("run")
    org.pass_time(days=11)
    assert "last read 11 days ago" in project.weir("run").stderr
    org.pass_time(days=9)
    assert "recycle bin" not in project.weir("run").stderr


def test_another_org_needs_a_refresh(project: Project, org: Org) -> None:
    accounts(org, 1)
    ingest(project, connection(org), table())
    project.weir("run")
    org.id = "00D000000000002EAA"
    assert "another org" in project.weir("run", status=1).stderr


def test_waiting_for_a_job_ends_on_a_signal(project: Project, org: Org) -> None:
    accounts(org, 2)
    org.job_states = ["InProgress"]
    ingest(project, connection(org, bulk_threshold=1), table())
    assert seconds_to_stop(project, lambda: bool(org.jobs)) < 5


def test_connection_test(project: Project, org: Org) -> None:
    org.create("Event").queryable = False
    odd = table("Account WHERE x/../Account")
    odd["table"]["destination_table"] = "odd"
    ingest(project, connection(org), table(), table("Acount"), table("Event"), odd)
    said = project.weir("connection", "test", "source", status=1).stdout
    assert "Account can be read: 4 fields; its cursor is SystemModstamp" in said
    assert "did you mean 'Account'?" in said
    assert "takes no queries of objects.Event" in said
    assert "no object 'Account WHERE" in said
    assert "of its 15,000 API calls" in said
    assert not any("WHERE" in request.target for request in org.server.requests)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"client_secret": "wrong-secret"}, "check `client_id` and `client_secret`"),
        ({"refresh_token": "wrong-secret"}, "authorise the app again"),
        ({"api_version": "99.0"}, "has this `api_version`"),
        ({"api_version": "new"}, "no version that weir can use"),
        ({"client_secret": ""}, "has no `client_secret`"),
        ({"bulk_treshold": 1}, "did you mean 'bulk_threshold'"),
    ],
)
def test_wrong_settings(project: Project, org: Org, settings: dict[str, Any], words: str) -> None:
    ingest(project, connection(org, **settings), table())
    done = project.weir("connection", "test", "source", status=1)
    assert words in done.stdout + done.stderr
    assert "wrong-secret" not in done.stdout + done.stderr
