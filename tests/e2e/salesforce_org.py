"""A stand-in for a Salesforce org, after the REST and Bulk API 2.0 guides. It is not Salesforce."""

import csv
import io
import itertools
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from email.utils import format_datetime
from typing import Any
from urllib.parse import parse_qsl

import soql
from loopback import Reply, Request, Server
from soql import Fault

CLIENT_ID = "3MVG9-client"
CLIENT_SECRET = "s3cret&of=the+app"
REFRESH_TOKEN = "5Aep861-refresh"
LONGEST_REQUEST = 16_384

Record = dict[str, Any]


@dataclass
class Table:
    name: str
    prefix: str
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    formulas: dict[str, Callable[[Record], Any]] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)
    queryable: bool = True
    replicateable: bool = True
    takes_bulk: bool = True

    def add_field(self, name: str, kind: str, formula: Any = None, **facts: Any) -> None:
        is_simple = kind not in ("textarea", "base64", "address")
        usual = {"name": name, "type": kind, "precision": 0, "scale": 0, "nillable": True}
        abilities = {"filterable": is_simple, "sortable": is_simple, "calculated": bool(formula)}
        self.fields[name] = usual | abilities | facts
        if formula:
            self.formulas[name] = formula

    def current(self) -> list[Record]:
        return [
            record | {name: formula(record) for name, formula in self.formulas.items()}
            for record in self.records.values()
        ]


@dataclass
class Job:
    fields: list[str]
    records: list[Record]
    version: str
    states: list[str]


def json_value(value: Any) -> str:
    if isinstance(value, datetime):
        return value.strftime('"%Y-%m-%dT%H:%M:%S.000+0000"')
    if isinstance(value, Decimal):
        return f"{value:E}".replace("E+", "E") if value >= 10**7 else str(value)  # As Java prints.
    return json.dumps(value.isoformat() if isinstance(value, date) else value)


def csv_value(value: Any) -> str:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)


class Org:
    """Its clock stands still but for `pass_time`. `before` may raise a Fault or give a reply."""

    def __init__(self, server: Server) -> None:
        self.server = server
        server.answer = self.answer
        self.id = "00D000000000001EAA"
        self.now = datetime.now(timezone.utc).replace(microsecond=0)
        self.tables: dict[str, Table] = {}
        self.page_size = 2000
        self.calls_used = 0
        self.calls_allowed = 15_000
        self.sessions: set[str] = set()
        self.grants: list[str] = []
        self.queries: list[str] = []
        self.locators: dict[str, tuple[soql.Query, list[Record]]] = {}
        self.jobs: dict[str, Job] = {}
        self.job_states = ["UploadComplete", "InProgress", "JobComplete"]
        self.before: Callable[[Request], Reply | None] = lambda _: None
        self.numbers = itertools.count(1)
        self.lock = threading.RLock()

    def create(self, name: str, stamp: str | None = "SystemModstamp", **kinds: str) -> Table:
        table = self.tables[name] = Table(name, f"{len(self.tables) + 1:03}")
        system = {"Id": "id", "IsDeleted": "boolean"} | ({stamp: "datetime"} if stamp else {})
        for field_name, kind in (system | kinds).items():
            table.add_field(field_name, kind)
        return table

    def insert(self, name: str, **values: Any) -> str:
        key = f"{self.tables[name].prefix}{next(self.numbers):012}AAA"
        self.tables[name].records[key] = {"Id": key, "IsDeleted": False, "CreatedDate": self.now}
        self.update(name, key, **values)
        return key

    def update(self, name: str, key: str, **values: Any) -> None:
        self.tables[name].records[key] |= {"SystemModstamp": self.now} | values

    def delete(self, name: str, key: str) -> None:
        self.update(name, key, IsDeleted=True)

    def purge(self, name: str, key: str) -> None:
        del self.tables[name].records[key]

    def pass_time(self, **length: float) -> None:
        self.now += timedelta(**length)

    def answer(self, request: Request) -> Reply:
        with self.lock:
            try:
                reply = self.before(request) or self.route(request)
            except Fault as fault:
                reply = Reply([{"message": fault.message, "errorCode": fault.code}], fault.status)
            reply.headers["Date"] = format_datetime(self.now, usegmt=True)
            if request.path.startswith("/services/data"):
                usage = f"api-usage={self.calls_used}/{self.calls_allowed}"
                reply.headers["Sforce-Limit-Info"] = usage
            return reply

    def route(self, request: Request) -> Reply:
        if len(request.target) + len(str(request.headers)) > LONGEST_REQUEST:
            return Reply(b"<h1>Bad Message 414</h1>", 414)
        if (request.method, request.path) == ("POST", "/services/oauth2/token"):
            return self.sign_in(dict(parse_qsl(request.body.decode())))
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.sessions:
            raise Fault("INVALID_SESSION_ID", "Session expired or invalid", 401)
        if self.calls_used >= self.calls_allowed:
            raise Fault("REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded.", 403)
        self.calls_used += 1
        path = re.fullmatch(r"/services/data/v([4-6]\d\.0)/(.*)", request.path)
        version, resource = path.groups() if path else ("", "")
        match [request.method, *resource.split("/")]:
            case ["GET", "sobjects"]:
                return Reply({"sobjects": [self.summary(each) for each in self.tables.values()]})
            case ["GET", "sobjects", name, "describe"] if table := self.find(name):
                return Reply(self.summary(table) | {"fields": list(table.fields.values())})
            case ["GET", "limits", "recordCount"] if table := self.find(request.query["sObjects"]):
                return Reply({"sObjects": [{"name": table.name, "count": len(table.records)}]})
            case ["GET", "query" | "queryAll" as operation]:
                locator = f"01g{next(self.numbers):012}"
                self.locators[locator] = self.evaluate(request.query["q"], operation)
                return self.page(version, locator, 0)
            case ["GET", "query", place]:
                locator, start = place.split("-")
                return self.page(version, locator, int(start))
            case ["POST", "jobs", "query"]:
                return self.start_job(json.loads(request.body), version)
            case ["GET", "jobs", "query", key] if job := self.jobs.get(key):
                state = job.states.pop(0) if len(job.states) > 1 else job.states[0]
                failure = (
                    {"errorMessage": "Retried more than 30 times"} if state == "Failed" else {}
                )
                return Reply({"id": key, "state": state} | failure)
            case ["GET", "jobs", "query", key, "results"] if job := self.jobs.get(key):
                return self.results(job, version, request.query)
        raise Fault("NOT_FOUND", "The requested resource does not exist", 404)

    def sign_in(self, form: dict[str, str]) -> Reply:
        def refusal(error: str, description: str) -> Reply:
            return Reply({"error": error, "error_description": description}, 400)

        if (form["client_id"], form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return refusal("invalid_client", "invalid client credentials")
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != REFRESH_TOKEN:
            return refusal("invalid_grant", "expired access/refresh token")
        self.grants.append(form["grant_type"])
        token = f"{self.id[:15]}!AQEAQ.session{next(self.numbers)}"
        self.sessions.add(token)
        user = f"{self.server.url}/id/{self.id}/005000000000001AAA"
        return Reply({"access_token": token, "instance_url": self.server.url, "id": user})

    def find(self, name: str) -> Table | None:
        return next((t for t in self.tables.values() if t.name.lower() == name.lower()), None)

    def summary(self, table: Table) -> dict[str, Any]:
        flags = {"queryable": table.queryable, "replicateable": table.replicateable}
        return {"name": table.name, "deprecatedAndHidden": False} | flags

    def evaluate(self, text: str, operation: str) -> tuple[soql.Query, list[Record]]:
        self.queries.append(text)
        query = soql.parse(text)
        if not (table := self.find(query.object)):
            raise Fault("INVALID_TYPE", f"sObject type '{query.object}' is not supported.")
        query.check(table.fields)
        seen = [
            each for each in table.current() if operation == "queryAll" or not each["IsDeleted"]
        ]
        return query, query.run(seen)

    def page(self, version: str, locator: str, start: int) -> Reply:
        if locator not in self.locators:
            raise Fault("INVALID_QUERY_LOCATOR", "invalid query locator")
        query, records = self.locators[locator]
        end = start + self.page_size
        head: dict[str, Any] = {"totalSize": len(records), "done": end >= len(records)}
        if not head["done"]:
            head["nextRecordsUrl"] = f"/services/data/v{version}/query/{locator}-{end}"
        attributes = f'"attributes":{{"type":"{query.object}"}}'
        rows = ",".join(
            "{"
            + ",".join([attributes, *(f'"{f}":{json_value(r.get(f))}' for f in query.fields)])
            + "}"
            for r in records[start:end]
        )
        return Reply(f'{json.dumps(head)[:-1]},"records":[{rows}]}}'.encode())

    def start_job(self, body: dict[str, str], version: str) -> Reply:
        query, records = self.evaluate(body["query"], body["operation"])
        table = self.tables[query.object]
        if not table.takes_bulk:
            raise Fault("INVALIDENTITY", f"Entity '{table.name}' is not supported by the Bulk API.")
        if any(table.fields[name]["type"] in ("address", "base64") for name in query.fields):
            raise Fault("API_ERROR", "Selecting compound data not supported in Bulk Query")
        key = f"750{next(self.numbers):012}AAA"
        self.jobs[key] = Job(sorted(query.fields), records, version, list(self.job_states))
        return Reply({"id": key, "state": "UploadComplete"})

    def results(self, job: Job, version: str, parameters: dict[str, str]) -> Reply:
        if version != job.version:
            raise Fault("INVALIDJOB", "the job was made with another version", 409)
        if job.states != ["JobComplete"]:
            raise Fault("INVALIDJOBSTATE", "the job has not completed")
        start = int(parameters.get("locator", "L0")[1:])
        records = job.records[start : start + int(parameters["maxRecords"])]
        end = start + len(records)
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(job.fields)
        writer.writerows([csv_value(record.get(name)) for name in job.fields] for record in records)
        locator = f"L{end}" if end < len(job.records) else "null"
        headers = {"Sforce-Locator": locator, "Sforce-NumberOfRecords": str(len(records))}
        return Reply(text.getvalue().encode(), headers=headers)
