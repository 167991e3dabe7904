"""The connector for HTTP JSON APIs, against servers on loopback."""

import base64
import gzip
import socket
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from email.utils import formatdate
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest

from harness import Project
from loopback import Reply, Request, Server, make_certificate, serving
from web_project import column, ingest, seconds_to_stop, stored_bytes, types

TOKEN = "t0ken/with+odd=signs"
PAGE = 3
START = datetime(2024, 3, 5, 10, 5, tzinfo=timezone.utc)
PAGINGS: dict[str, dict[str, Any]] = {
    "header": {"type": "link"},
    "link": {"type": "link", "next_path": "links.@odata.nextLink"},
    "token": {"type": "token", "parameter": "token", "next_path": "meta.token"},
    "last id": {"type": "token", "parameter": "after", "last_field": "id", "more_path": "has_more"},
    "offset": {"type": "offset", "parameter": "offset"},
    "page": {"type": "page", "parameter": "page", "first": 1},
    "counted page": {"type": "page", "parameter": "page", "first": 1, "total_path": "meta.total"},
}


class Api:
    """Serves `items` in pages of 3, in all the ways of PAGINGS at once."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.items: list[dict[str, Any]] = [{"id": i} for i in range(1, 9)]
        self.is_wanted: Callable[[dict[str, Any], str], bool] = lambda item, since: True
        self.hooks: dict[int, Callable[[], Reply | None]] = {}  # By the number of the request.
        self.expired: set[str] = set()  # Offsets that are refused once.
        server.answer = self.answer

    def answer(self, request: Request) -> Reply:
        if reply := self.hooks.pop(len(self.server.requests), lambda: None)():
            return reply
        query = request.query
        if query.get("offset") in self.expired:
            self.expired.remove(query["offset"])
            return Reply(status=410)
        items = [i for i in self.items if "since" not in query or self.is_wanted(i, query["since"])]
        start = int(query.get("offset", 0)) + (max(int(query.get("page", 1)), 1) - 1) * PAGE
        start += int(query.get("token", "a+b&c=0").removeprefix("a+b&c="))
        start += sum(item["id"] <= int(query["after"]) for item in items) if "after" in query else 0
        end = start + PAGE
        more = end < len(items)
        link = f"{request.path}?{urlencode(query | {'offset': end})}"
        body = {
            "data": items[start:end],
            "has_more": more,
            "links": {"@odata.nextLink": self.server.url + link if more else None},
            "meta": {"token": f"a+b&c={end}" if more else "", "total": len(items)},
        }
        links = f'<{request.path}>; rel="first", <{link}>; rel="next"'
        return Reply(body, headers={"Link": links} if more else {})


@pytest.fixture
def server(monkeypatch: pytest.MonkeyPatch) -> Iterator[Server]:
    monkeypatch.setenv("API_TOKEN", TOKEN)
    with serving() as server:
        yield server


@pytest.fixture
def api(server: Server) -> Api:
    return Api(server)


def connection(server: Server, **settings: Any) -> dict[str, Any]:
    usual = {"type": "http", "base_url": server.url + "/v1", "token": "${env.API_TOKEN}"}
    return {name: value for name, value in (usual | settings).items() if value is not None}


def items(configuration: dict[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    configuration = {"primary_keys": ["id"]} | (configuration or {})
    options = {"records_path": "data"} | options
    table = {"source_table": "items", "table_configuration": configuration}
    return {"table": table | {"connector_options": options}}


def polled(scd: str = "SCD_TYPE_1", sweeps: bool = False, **options: Any) -> dict[str, Any]:
    polling: dict[str, Any] = {"cursor_columns": ["changed"]}
    if sweeps:
        polling["hard_deletion_sync_min_interval_in_seconds"] = 0
    configuration = {"scd_type": scd, "query_based_connector_config": polling}
    return items(configuration, cursor_parameter="since", **options)


def stamp(minutes: float) -> str:
    return (START + timedelta(minutes=minutes)).isoformat()


def filter_by_time(api: Api) -> None:
    parse = datetime.fromisoformat
    api.is_wanted = lambda item, since: parse(item["changed"]) >= parse(since)


def ids(project: Project) -> list[Any]:
    return column(project, "items", "id")


def failure(project: Project) -> str:
    said = project.weir("run", status=1).stderr
    assert TOKEN not in said
    return said


@pytest.mark.parametrize("paging", PAGINGS)
def test_every_page_is_read(project: Project, api: Api, paging: str) -> None:
    table = items(paging=PAGINGS[paging], query={"q": "a&b=c #d+é%"})
    ingest(project, connection(api.server), table, snapshot={"chunk_rows": 2})
    project.weir("run")
    assert ids(project) == list(range(1, 9))
    requests = api.server.requests
    assert len({request.target for request in requests}) == len(requests)
    assert {(r.path, r.query["q"], r.headers["Authorization"]) for r in requests} == {
        ("/v1/items", "a&b=c #d+é%", f"Bearer {TOKEN}")
    }


def test_without_a_cursor_each_update_compares(project: Project, api: Api) -> None:
    ingest(project, connection(api.server), items())
    project.weir("run")
    api.items = [{"id": 2, "": "new"}, {"id": 9}]
    project.weir("run")
    assert project.table("items") == [{"id": 2, "_unnamed": "new"}, {"id": 9, "_unnamed": None}]


@pytest.mark.parametrize("paging", ["offset", "counted page"])
@pytest.mark.parametrize("shift", [-4, -1, 1, 2, 3])
def test_a_list_that_shifts_loses_nothing(
    project: Project, api: Api, paging: str, shift: int
) -> None:
    api.items = [{"id": i} for i in range(1, 14)]

    def move() -> None:
        api.items = [{"id": -i} for i in range(shift)] + api.items[max(-shift, 0) :]

    api.hooks[3] = move
    ingest(project, connection(api.server), items(paging=PAGINGS[paging]))
    project.weir("run")
    assert [key for key in ids(project) if key > 0] == list(range(1, 14))


@pytest.mark.parametrize("scd", ["SCD_TYPE_2", "APPEND_ONLY"])
def test_d7_late_and_tied_cursors_arrive_once(project: Project, api: Api, scd: str) -> None:
    filter_by_time(api)
    api.items = [{"id": 1, "changed": stamp(-60)}, {"id": 2, "changed": stamp(0)}]
    ingest(project, connection(api.server), polled(scd))
    project.weir("run")
    api.items += [{"id": 3, "changed": stamp(0)}, {"id": 4, "changed": stamp(-4)}]
    project.weir("run")
    project.weir("run")
    assert ids(project) == [1, 2, 3, 4]
    assert api.server.requests[-1].query["since"] == "2024-03-05T10:00:00Z"


@pytest.mark.parametrize("kind", ["timestamp", "number"])
def test_a_change_behind_the_walk_is_not_lost(project: Project, api: Api, kind: str) -> None:
    now = (datetime.now(timezone.utc) - START) / timedelta(minutes=1)
    values = (
        [stamp(0), stamp(now + 1), stamp(now + 30)] if kind == "timestamp" else ["9", "10", "11"]
    )
    api.is_wanted = lambda item, since: int(item["changed"]) > int(since)
    if kind == "timestamp":
        filter_by_time(api)
    api.items = [{"id": i, "changed": values[0], "note": "old"} for i in range(1, 9)]

    def meanwhile() -> None:
        api.items[0] |= {"changed": values[1], "note": "behind"}
        api.items[7] |= {"changed": values[2], "note": "ahead"}

    api.hooks[2] = meanwhile
    ingest(project, connection(api.server), polled(cursor_type=kind))
    project.weir("run")
    project.weir("run")
    assert set(column(project, "items", "note")) == {"old", "behind", "ahead"}


@pytest.mark.parametrize(
    ("value", "options", "sent"),
    [
        ("2024-03-05T12:05:00.123456789+02:00", {}, "2024-03-05T10:00:00Z"),
        (1709633100, {"cursor_type": "unix_seconds"}, "1709632800"),
        ("1709633100500", {"cursor_type": "unix_milliseconds"}, "1709632800500"),
        (stamp(0), {"cursor_format": "unix_seconds"}, "1709632800"),
        (
            stamp(0),
            {"cursor_format": "yyyy-MM-dd", "cursor_template": "t ge '{cursor}'"},
            "t ge '2024-03-05'",
        ),
    ],
)
def test_cursor_spellings(project: Project, api: Api, value: Any, options: Any, sent: str) -> None:
    api.items = [{"id": 1, "changed": value}]
    ingest(project, connection(api.server), polled(**options))
    project.weir("run")
    assert api.server.requests[-1].query["since"] == sent
    assert column(project, "items", "changed") != [None]


def test_d5_a_new_field_is_backfilled_and_a_sweep_finds_deletes(project: Project, api: Api) -> None:
    filter_by_time(api)
    api.items = [{"id": i, "changed": stamp(i * 60)} for i in range(1, 7)]
    ingest(project, connection(api.server), polled())
    project.weir("run")
    api.items[3]["zone"] = "w"
    api.items.append({"id": 7, "changed": stamp(999), "zone": "e"})
    project.weir("run")
    assert {r["id"]: r["zone"] for r in project.table("items") if r["zone"]} == {4: "w", 7: "e"}

    del api.items[0]
    project.weir("run")
    assert len(ids(project)) == 7
    ingest(project, connection(api.server), polled(sweeps=True))
    project.weir("run")
    assert ids(project) == [2, 3, 4, 5, 6, 7]

    ingest(project, connection(api.server), polled(query={"archived": "true"}))
    assert "`query`" in failure(project)


def test_d6_columns_widen_and_keep_every_digit(project: Project, server: Server) -> None:
    first = (
        '{"id":1,"long":1,"big":9007199254740993,"real":1,"exact":9007199254740993,"mixed":5,'
        '"late":null,"text":null,"code":"007","nested":{"a":[1.10,12345678901234567890123]}}'
    )
    second = (
        '{"id":2,"long":3000000000,"big":123456789012345678901234567890,"real":0.25,'
        '"exact":12345678901234567890.12345,"mixed":"five","late":true,"text":"a","huge":1e400}'
    )
    records = [first]
    server.answer = lambda request: Reply(
        f'{{"data":[{records[-1] if "since" in request.query else ",".join(records)}]}}'.encode()
    )
    by_id = {"query_based_connector_config": {"cursor_columns": ["id"]}}
    ingest(
        project, connection(server), items(by_id, cursor_parameter="since", cursor_type="number")
    )
    project.weir("run")
    records.append(second)
    project.weir("run")
    rows = sorted(project.read_with_deltalake("items"), key=lambda row: row["id"])
    assert {name: [row[name] for row in rows] for name in rows[0]} == {
        "id": [1, 2],
        "long": [1, 3000000000],
        "big": [9007199254740993, 123456789012345678901234567890],
        "real": [1.0, 0.25],
        "exact": [9007199254740993, Decimal("12345678901234567890.12345")],
        "mixed": ["5", "five"],
        "late": [None, True],
        "text": [None, "a"],
        "code": ["007", None],
        "nested": ['{"a":[1.10,12345678901234567890123]}', None],
        "huge": [None, "1e400"],
    }


@pytest.mark.parametrize("has_cursor", [False, True])
def test_later_pages_change_the_columns(project: Project, api: Api, has_cursor: bool) -> None:
    filter_by_time(api)
    api.items = [{"id": i, "changed": stamp(i * 60), "n": i, f"f{i}": i} for i in range(1, 31)]
    api.items[20]["n"] = "twenty-one"
    table = polled() if has_cursor else items()
    ingest(project, connection(api.server), table, snapshot={"chunk_rows": 4})
    project.weir("run")
    rows = project.read_with_deltalake("items")
    assert {r["id"]: (r["n"], r[f"f{r['id']}"]) for r in rows} == {
        item["id"]: (str(item["n"]), item["id"]) for item in api.items
    }
    assert sum("since" not in request.query for request in api.server.requests) == 10


def test_flattened_and_declared_columns(project: Project, api: Api) -> None:
    api.items = []
    declared = {"at_day": "date", "price": "decimal(9,2)"}
    ingest(project, connection(api.server), items(flatten=["at", "at.geo"], column_types=declared))
    project.weir("run")
    assert types(project, "items") == {"id": "string", "at_day": "date", "price": "decimal(9,2)"}
    api.items = [
        {"id": 10, "at": {"day": "2024-03-05", "geo": {"x": 1.5}}, "price": "1.50"},
        {"id": 11, "at": None, "price": "free"},
    ]
    assert "rescued" in project.weir("run").stderr
    assert [list(row.values()) for row in project.table("items")] == [
        [10, START.date(), Decimal("1.50"), 1.5],
        [11, None, None, None],
    ]


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_first_load_resumes(project: Project, api: Api, has_expired: bool) -> None:
    filter_by_time(api)
    api.items = [{"id": i, "changed": stamp(i * 60)} for i in range(1, 12)]
    source = connection(api.server, token_parameter="key", max_retries=0)
    ingest(project, source, polled(), snapshot={"chunk_rows": 3})
    api.hooks = {2: lambda: time.sleep(1.1), 3: lambda: Reply(status=500)}  # Saved once a second.
    assert "page 3 of items" in failure(project)
    assert b"offset=6" in stored_bytes(project)
    assert b"t0ken" not in stored_bytes(project)

    api.server.requests.clear()
    api.expired = {"6"} if has_expired else set()
    project.weir("run")
    assert ids(project) == list(range(1, 12))
    offsets = [each.query["offset"] for each in api.server.requests if "offset" in each.query]
    assert offsets == (["6", "3", "6", "9"] if has_expired else ["6", "9"])
    assert {request.query["key"] for request in api.server.requests} == {TOKEN}


def test_a_resumed_load_keeps_the_columns_that_it_has_learnt(project: Project, api: Api) -> None:
    api.items = [{"id": i, "n": i} for i in range(1, 14)]
    api.items[6] |= {"n": 0.5, "rare": "yes"}
    ingest(project, connection(api.server, max_retries=0), items(), snapshot={"chunk_rows": 3})

    def answer(request: Request) -> Reply:
        offset = request.query.get("offset")
        time.sleep(1.1 if offset == "3" else 0)  # The snapshot is saved before the new column.
        if offset == "9" and offset not in failed:
            failed.append(offset)  # It ends the look ahead.
            return Reply(status=500)
        time.sleep(1.1 if offset == "9" else 0)  # And after it.
        return Reply(status=500) if offset == "12" else api.answer(request)

    failed: list[str] = []
    api.server.answer = answer
    assert "page 5 of items" in failure(project)
    api.server.answer = api.answer
    api.server.requests.clear()
    project.weir("run")
    assert {request.query.get("offset") for request in api.server.requests} == {None, "12"}
    rows = sorted(project.table("items"), key=lambda row: row["id"])
    assert rows == [{"rare": None} | item for item in api.items]


def test_columns_may_grow_many_times_in_one_load(project: Project, api: Api) -> None:
    api.items = [{"id": i, f"f{i // PAGE}": i} for i in range(12 * PAGE)]
    api.expired = {str(page * PAGE) for page in range(2, 12)}  # Each ends a look ahead.
    ingest(project, connection(api.server), items())
    project.weir("run")
    rows = project.read_with_deltalake("items")
    assert sorted(row[f"f{row['id'] // PAGE}"] for row in rows) == list(range(12 * PAGE))


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"token_header": "X-Api-Key"}, "X-Api-Key", TOKEN),
        ({"token": None, "headers": {"X-Pass": "Key ${env.API_TOKEN}"}}, "X-Pass", f"Key {TOKEN}"),
        (
            {"token": None, "user": "ann", "password": "${env.API_TOKEN}"},
            "Authorization",
            "Basic " + base64.b64encode(f"ann:{TOKEN}".encode()).decode(),
        ),
    ],
)
def test_credentials_are_sent_and_never_shown(
    project: Project, server: Server, settings: dict[str, Any], header: str, value: str
) -> None:
    server.answer = lambda request: Reply({"refused": request.headers[header]}, 401)
    ingest(project, connection(server, **settings), items())
    said = failure(project)
    assert [request.headers[header] for request in server.requests] == [value]
    assert "[REDACTED]" in said
    assert value.split()[-1] not in said + stored_bytes(project).decode(errors="replace")


@pytest.mark.parametrize("how", ["redirect", "link"])
def test_credentials_stay_at_their_origin(project: Project, server: Server, how: str) -> None:
    with serving() as other:
        away = {
            "redirect": Reply(status=302, headers={"Location": other.url}),
            "link": Reply({"data": [{"id": 1}]}, headers={"Link": f"<{other.url}/2>; rel=next"}),
        }
        near = Reply(status=308, headers={"Location": "/v2/items"})
        server.answer = lambda request: near if request.path == "/v1/items" else away[how]
        ingest(project, connection(server), items())
        assert f"{other.url}, and weir takes no credentials there" in failure(project)
        assert server.requests[1].headers["Authorization"] == f"Bearer {TOKEN}"
        assert not other.requests


def test_certificates_are_checked(project: Project, tmp_path: Path) -> None:
    certificate = make_certificate(tmp_path)
    with serving(certificate) as server:
        Api(server)
        ingest(project, connection(server, token=TOKEN), items())
        assert "is not trusted" in failure(project)
        assert not server.requests
        ingest(project, connection(server, token=TOKEN, ca_file=str(certificate)), items())
        project.weir("run")
        assert len(ids(project)) == 8
    with serving(make_certificate(tmp_path, "DNS:another.test")) as server:
        ingest(project, connection(server, token=TOKEN, ca_file=str(certificate)), items())
        assert "is not trusted" in failure(project)
        assert not server.requests


def test_passing_failures_are_waited_out(project: Project, api: Api) -> None:
    # The server's clock is years slow, so its date must count from its own Date.
    dated = {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 1, usegmt=True)}
    api.hooks = {
        1: lambda: Reply(status=429, headers={"Retry-After": "1"}),
        3: lambda: Reply(status=503, headers=dated),
        5: lambda: Reply(status=500),
        6: lambda: Reply({"data": [{"id": 99}]}, is_cut=True),
    }
    ingest(project, connection(api.server), items())
    project.weir("run")
    assert ids(project) == list(range(1, 9))
    times = [request.time for request in api.server.requests]
    assert all(times[n] - times[n - 1] >= wait for n, wait in {1: 1, 3: 1, 5: 0.25, 6: 0.5}.items())


@pytest.mark.parametrize("wait", ["retry-after", "silence"])
def test_waits_end_on_a_signal(project: Project, server: Server, wait: str) -> None:
    def answer(_: Request) -> Reply:
        server.closing.wait(60 if wait == "silence" else 0)
        return Reply(status=429, headers={"Retry-After": "200"})

    server.answer = answer
    ingest(project, connection(server), items())
    assert seconds_to_stop(project, lambda: bool(server.requests)) < 5


def circle(request: Request) -> Reply:
    number = int(request.query.get("n", 0))
    return Reply({"data": [{"id": number}], "next": f"?n={number % 5 + 1}"})


def endless(request: Request) -> Reply:
    return Reply({"data": [], "next": f"?n={int(request.query.get('n', 0)) + 1}"})


COUNTED_OVERLAP = {"query_based_connector_config": {"cursor_column": "changed", "overlap": 300}}
TWO = [{"id": 1}, {"id": 2}]
NEXT = {"paging": {"type": "link", "next_path": "next"}}
TOTAL = {"total_path": "total"}
BOMB = Reply(gzip.compress(b" " * 2**21), headers={"Content-Encoding": "gzip"})
BAD_REPLIES: dict[str, tuple[Any, dict[str, Any]]] = {
    "lead in a circle": (circle, NEXT),
    "has not ended after 9 pages": (endless, {"paging": NEXT["paging"] | {"max_pages": 9}}),
    "the same records for page": (Reply({"data": TWO}), {"paging": PAGINGS["page"]}),
    "check `paging.parameter`": (
        Reply({"data": TWO, "total": 3}),
        {"paging": PAGINGS["offset"] | TOTAL},
    ),
    "ended after 2 of its 5": (
        Reply({"data": TWO, "total": 5}),
        {"paging": NEXT["paging"] | TOTAL},
    ),
    "give `paging` a `type`": (Reply({"data": TWO, "meta": {"nextPageToken": "x"}}), {}),
    "correct `paging.next_path`": (Reply({"data": TWO, "next_url": "/2"}), NEXT),
    "a token for its next page": (Reply({"data": TWO, "next": "abc"}), NEXT),
    "where the list is: result.rows": (Reply({"result": {"rows": TWO}}), {}),
    'error: {"success":false': (Reply({"success": False, "message": "busy", "data": None}), {}),
    'error: {"ok":false': (Reply({"ok": False, "data": []}), {}),
    'error: {"status":"FAILED"': (Reply({"status": "FAILED", "data": None}), {}),
    "by its 'total'": (Reply({"data": TWO, "total": 4}), {"paging": PAGINGS["token"]}),
    "by its 'meta.after_cursor'": (Reply({"data": TWO, "meta": {"after_cursor": "x"}}), {}),
    "by its 'after_url'": (Reply({"data": TWO, "after_url": "/2"}), NEXT),
    "by its 'offset'": (Reply({"data": TWO, "offset": "itr/rec"}), {}),
    "by its 'total_pages'": (Reply({"data": TWO, "total_pages": 2}), {}),
    "by its 'last_page'": (Reply({"data": TWO, "last_page": 2}), {"paging": PAGINGS["header"]}),
    "by its 'X-Total-Count'": (Reply({"data": TWO}, headers={"X-Total-Count": "3"}), {}),
    "by its 'X-WP-TotalPages'": (Reply({"data": TWO}, headers={"X-WP-TotalPages": "2"}), {}),
    'as an error: "expired"': (Reply({"data": [], "error": "expired"}), {}),
    "a record with no 'id'": (Reply({"data": [*TWO, {"id": None}]}), {}),
    "no JSON object": (Reply({"data": [1]}), {}),
    "not one valid JSON": (Reply(b'{"data":[{"id":1}]}\n{"data":[{"id":2}]}'), {}),
    "as HTML or XML": (Reply(b"<html>Sign in</html>"), {}),
    "another encoding": (Reply('{"data":[{"id":"é"}]}'.encode("latin-1")), {}),
    "has over 1 MiB": (BOMB, {}),
    "over 2,000 different fields": (Reply({"data": [{f"f{i}": i for i in range(2001)}]}), {}),
    "a wait of 3,600 seconds": (Reply(status=429, headers={"Retry-After": "3600"}), {}),
    "redirects over 5 times": (Reply(status=302, headers={"Location": "/again"}), {}),
}


@pytest.mark.parametrize("words", BAD_REPLIES)
def test_a_bad_reply_is_refused(project: Project, server: Server, words: str) -> None:
    reply, options = BAD_REPLIES[words]
    server.answer = reply if callable(reply) else lambda _: reply
    ingest(project, connection(server, max_reply_megabytes=1), items(**options))
    assert words in failure(project)
    assert not (project.table_path("items") / "_delta_log").exists()


def test_an_only_page_is_taken(project: Project, server: Server) -> None:
    meta = {"has_more": False, "after_cursor": "x", "offset": "0", "page_count": 1, "total": 2}
    server.answer = lambda _: Reply({"data": TWO, "meta": meta}, headers={"X-Total": "2"})
    ingest(project, connection(server), items())
    project.weir("run")
    assert ids(project) == [1, 2]


def test_a_reply_that_is_no_page_deletes_nothing(project: Project, api: Api) -> None:
    ingest(project, connection(api.server), items(paging=PAGINGS["last id"]))
    project.weir("run")
    busy = Reply({"message": "busy", "data": None})
    api.server.answer = lambda request: busy if "after" in request.query else api.answer(request)
    assert "page 2 of items has neither a list nor 'has_more'" in failure(project)
    assert len(ids(project)) == 8


@pytest.mark.parametrize("paging", ["offset", "page"])
@pytest.mark.parametrize("more", [{}, {"more_path": "has_more"}])
def test_a_total_ends_no_list_that_says_it_has_more(
    project: Project, api: Api, paging: str, more: dict[str, str]
) -> None:
    def answer(request: Request) -> Reply:
        body = api.answer(request).body
        return Reply(body | {"total": len(body["data"])})

    api.items.append({"id": 9})
    api.server.answer = answer
    ingest(project, connection(api.server), items(paging=PAGINGS[paging] | TOTAL | more))
    project.weir("run")
    assert ids(project) == list(range(1, 10))


@pytest.mark.parametrize("paging", ["offset", "page"])
def test_a_later_version_may_start_the_next_page(project: Project, api: Api, paging: str) -> None:
    filter_by_time(api)
    keys = [1, 2, 3, 3, 4, 5]
    api.items = [{"id": key, "n": n, "changed": stamp(n * 60)} for n, key in enumerate(keys)]
    ingest(project, connection(api.server), polled(paging=PAGINGS[paging]))
    project.weir("run")
    assert column(project, "items", "n") == [0, 1, 3, 4, 5]


def test_a_reference_in_the_path_is_a_secret(
    project: Project, server: Server, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("API_HOST", server.url)
    monkeypatch.setenv("API_KEY", "12:sup3r s3cret")
    server.answer = lambda request: Reply({"message": "Cannot GET " + request.target}, 404)
    ingest(project, connection(server, base_url="${env.API_HOST}/bot${env.API_KEY}/v1"), items())
    said = failure(project)
    assert f"{server.url} did not give" in said
    assert "/bot[REDACTED]/v1" in said
    assert b"sup3r" not in said.encode() + stored_bytes(project)


@pytest.mark.parametrize(
    ("settings", "table", "words"),
    [
        ({"token": "two\r\nX-Lines: 1"}, items(), "a header that cannot be sent"),
        ({"user": "ann"}, items(), "Authorization a second time"),
        ({"verify": False}, items(), "`verify` is not known"),
        ({}, items(path="items?x=1"), "under `query`"),
        ({}, items(query={"key": "${env.API_TOKEN}"}), "only a connection can have"),
        ({}, items(method="POST"), "`method` is not known"),
        ({}, items(paging={"type": "page", "parameter": "p"}), "needs a `first`"),
        ({}, items(paging={"parameter": "p"}), "needs a `paging.type`"),
        ({}, items(cursor_parameter="since"), "needs a cursor"),
        ({}, polled(cursor_format="yyyy-mm-dd"), "does not spell a whole date"),
        ({}, items(COUNTED_OVERLAP, cursor_parameter="since"), "give it a unit"),
        ({}, items(column_types={"a": "money"}), "cannot be 'money'"),
    ],
)
def test_a_wrong_setting_sends_nothing(
    project: Project, server: Server, settings: dict[str, Any], table: Any, words: str
) -> None:
    ingest(project, connection(server, **settings), table)
    assert words in failure(project)
    assert not server.requests


def test_connection_test(project: Project, api: Api) -> None:
    def findings(table: dict[str, Any], status: int) -> str:
        ingest(project, connection(api.server), table)
        return project.weir("connection", "test", "source", status=status).stdout

    api.items = [{"id": i, "changed": stamp(i * 60)} for i in range(1, 9)]
    assert "gives earlier records too for since=" in findings(polled(), 0)
    api.is_wanted = lambda item, since: False
    assert "correct `cursor_format`" in findings(polled(), 1)
    filter_by_time(api)
    said = findings(polled(paging=PAGINGS["page"]), 0)
    assert "3 records with 2 fields on its first page; its cursor is changed" in said
    assert "since=" not in said
    assert "same records" in findings(items(paging=PAGINGS["page"] | {"parameter": "p"}), 1)
    assert "`paging.first` to 0" in findings(items(paging=PAGINGS["offset"] | {"first": 1}), 1)
    assert "if it should have" in findings(
        items(records_path="x", may_omit_records=True, paging={"type": "none"}), 0
    )
    assert "did you mean 'id'" in findings(items({"primary_keys": ["idd"]}), 1)


def test_a_service_that_is_down_is_named(project: Project) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        ingest(project, {"type": "http", "base_url": url}, items())
        said = project.weir("connection", "test", "source", status=1).stdout
    assert f"no whole reply came from {url}" in said
