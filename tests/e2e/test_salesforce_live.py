"""The Salesforce connector against a real org; see docs/salesforce.md. It makes and deletes Accounts."""

import json
import os
import uuid
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest

from harness import Project
from web_project import ingest

URL = os.environ.get("WEIR_SALESFORCE_URL", "").rstrip("/")
CONNECTION = {
    "type": "salesforce",
    "instance_url": URL,
    "client_id": "${env.WEIR_SALESFORCE_CLIENT_ID}",
    "client_secret": "${env.WEIR_SALESFORCE_CLIENT_SECRET}",
}

pytestmark = pytest.mark.skipif(not URL, reason="WEIR_SALESFORCE_URL names no org")


class Accounts:
    """The test's own, which it knows by their names."""

    def __init__(self) -> None:
        self.name = f"weir test {uuid.uuid4().hex}"
        self.live: set[str] = set()
        form = {
            "grant_type": "client_credentials",
            "client_id": os.environ["WEIR_SALESFORCE_CLIENT_ID"],
            "client_secret": os.environ["WEIR_SALESFORCE_CLIENT_SECRET"],
        }
        with urlopen(f"{URL}/services/oauth2/token", urlencode(form).encode(), 60) as reply:
            self.session = json.load(reply)

    def call(self, method: str, key: str = "", **values: Any) -> Any:
        url = f"{self.session['instance_url']}/services/data/v62.0/sobjects/Account/{key}"
        headers = {
            "Authorization": f"Bearer {self.session['access_token']}",
            "Content-Type": "application/json",
            "Sforce-Duplicate-Rule-Header": "allowSave=true",
        }
        body = json.dumps(values).encode() if values else None
        with urlopen(Request(url, body, headers, method=method), timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def insert(self, **values: Any) -> str:
        key: str = self.call("POST", Name=self.name, **values)["id"]
        self.live.add(key)
        return key

    def delete(self, key: str) -> None:
        self.call("DELETE", key)
        self.live.remove(key)

    def copied(self, project: Project, table: str) -> dict[str, dict[str, Any]]:
        rows = project.read_with_deltalake(table)
        return {row["Id"]: row for row in rows if row["Name"] == self.name}


@pytest.fixture
def accounts() -> Iterator[Accounts]:
    accounts = Accounts()
    yield accounts
    for key in list(accounts.live):
        accounts.delete(key)


def account_table(destination: str) -> dict[str, Any]:
    source = {"source_schema": "objects", "source_table": "Account"}
    return {"table": source | {"destination_table": destination}}


def test_changes_and_deletes(project: Project, accounts: Accounts) -> None:
    changed, deleted = accounts.insert(), accounts.insert()
    ingest(project, CONNECTION, account_table("account"))
    assert "Account can be read" in project.weir("connection", "test", "source").stdout
    project.weir("run")
    assert accounts.copied(project, "account").keys() == {changed, deleted}
    accounts.call("PATCH", changed, NumberOfEmployees=7)
    accounts.delete(deleted)
    added = accounts.insert()
    project.weir("run")
    rows = accounts.copied(project, "account")
    assert {key: row["NumberOfEmployees"] for key, row in rows.items()} == {changed: 7, added: None}


def test_bulk_agrees_with_rest(project: Project, accounts: Accounts) -> None:
    text = 'a "b",\nC:\\ é'
    key = accounts.insert(Description=text, AnnualRevenue=123456789012)
    ingest(project, CONNECTION | {"bulk_threshold": 10**9}, account_table("rest"))
    project.weir("run")
    by_rest = {row["Id"]: row for row in project.read_with_deltalake("rest")}
    assert (by_rest[key]["Description"], by_rest[key]["AnnualRevenue"]) == (
        text,
        Decimal(123456789012),
    )

    bulk = CONNECTION | {"bulk_threshold": 1}
    ingest(project, bulk, account_table("bulk"), snapshot={"chunk_rows": len(by_rest) // 3 + 1})
    assert "through REST" not in project.weir("run").stderr
    assert {row["Id"]: row for row in project.read_with_deltalake("bulk")} == by_rest
