"""The operator's API where the page does not reach: jobs, links, counts and forms."""

import shutil
import sqlite3
import time
from contextlib import closing

import httpx
import pytest
from filelock import FileLock
from phones import png

from lookabout.server.keys import keys_folder, token_for

AS_JOB = {"Prefer": "respond-async"}


@pytest.fixture(scope="module")
def server(served, gallery, tmp_path_factory):
    folder = shutil.copytree(gallery / "index", tmp_path_factory.mktemp("kept") / "index")
    with (
        served("serve", folder) as running,
        httpx.Client(base_url=running.url, timeout=60, trust_env=False) as running.http,
    ):
        running.folder = folder
        yield running


def until(condition):
    for _ in range(600):
        if result := condition():
            return result
        time.sleep(0.05)
    raise TimeoutError


def finished(server, job):
    def state():
        return server.http.get(f"/api/jobs/{job['id']}", headers=server.signed).json()

    until(lambda: state()["state"] in ("done", "failed"))
    return state()


def test_all_of_it_needs_the_token(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    own = [(m, path) for path in paths for m in paths[path] if "operator" in paths[path][m]["tags"]]
    assert len(own) > 25
    assert {server.http.request(*call).status_code for call in own} == {401}


def test_a_job_goes_on_without_its_request(server, shops):
    files = {"files": ("new.jpg", max(shops.rglob("more/*.jpg")).read_bytes())}
    with FileLock(server.folder / ".lock"):
        job = server.http.post("/api/photos", files=files, headers=server.signed | AS_JOB).json()
        (listed,) = server.http.get("/api/jobs", headers=server.signed).json()
        assert (listed["id"], listed["state"] in ("waiting", "running")) == (job["id"], True)
    job = finished(server, job)
    assert job["done"] == job["total"] > 0
    assert [line["name"] for line in job["result"]["files"]] == ["new.jpg"]


def test_a_download_link_opens_nothing_else(server):
    asked = [
        server.http.get(f"/api/{n}", headers=server.signed | AS_JOB) for n in ("table", "backup")
    ]
    table, backup = (finished(server, reply.json()) for reply in asked)
    assert server.http.get(table["download"]).content.startswith(b"PK")
    for old, new in ((table["id"], backup["id"]), ("until=", "until=9")):
        assert server.http.get(table["download"].replace(old, new)).status_code == 403


def test_looks_are_counted_by_day_and_by_item(server, town, blank):
    def look(picture, **options):
        return server.http.post("/api/look/photo", files={"photo": png(picture)}, **options).json()

    shops = town[2].photograph(town[2].shops_heading)
    look(shops, headers=server.signed)
    look(blank, headers={"Lookabout-Near": "47.123456,-30"})
    server.http.post("/api/reject", headers={"Lookabout-Visit": look(shops)["visit"]})
    server.http.patch("/api/items/3", json={"title": 'A "new"\nname'}, headers=server.signed)
    usage = server.http.get("/api/usage", headers=server.signed).json()
    counts = {"found": 1, "not_found": 1, "rejected": 1}
    assert usage["days"] == [counts | {"day": time.strftime("%Y-%m-%d")}]
    assert usage["items"] == [counts | {"not_found": 0, "id": 3, "name": 'A "new"\nname'}]
    line = r'lookabout_looks_by_item{item="A \"new\"\nname",outcome="rejected"} 1.0'
    public = server.http.get("/metrics").text
    assert ('lookabout_looks_total{outcome="found"} 1.0' in public, line in public) == (True, False)
    assert line in server.http.get("/metrics", headers=server.signed).text

    def saved():
        with closing(sqlite3.connect(server.folder / "usage.sqlite")) as connection:
            tables = connection.execute("SELECT name FROM sqlite_schema").fetchall()
            return tables and connection.execute("SELECT key FROM counts").fetchall()

    until(lambda: len(saved()) == 5)
    assert set(saved()) == {(time.strftime("%Y-%m-%d"),), ("3",)}


@pytest.mark.parametrize("more", [{"files": {"other": b"?"}}, {"data": {"heading": "90"}}])
def test_a_form_with_more_than_a_photo_says_so(server, more):
    given = more | {"files": {"photo": b"?"} | more.get("files", {})}
    reply = server.http.post("/api/look/photo", **given)
    assert (reply.status_code, "takes one file" in reply.text) == (422, True)


@pytest.mark.parametrize(
    ("path", "body", "kind", "remedy"),
    [
        ("collection", r'{"name": "Cut \ud83d"}', "application/json", "half of a character"),
        ("items/1", r'{"extra": {"a": "\ud83d"}}', "application/json", "half of a character"),
        ("items/1", '{"title": ', "application/json", "not valid JSON"),
        ("items/1", '{"title": "Irises"}', "text/plain", "Content-Type: application/json"),
    ],
)
def test_a_change_that_cannot_be_read_says_why(server, path, body, kind, remedy):
    headers = server.signed | {"Content-Type": kind}
    reply = server.http.patch(f"/api/{path}", content=body, headers=headers)
    assert (reply.status_code, remedy in reply.text) == (422, True)
    assert server.http.get("/api/about").status_code == 200


def test_advice_with_no_visit_names_the_header(server):
    reply = server.http.post("/api/advice")
    assert (reply.status_code, "Lookabout-Visit" in reply.text) == (400, True)


def test_the_token_is_kept_privately_even_with_no_home(tmp_path):
    (tmp_path / "home").touch()
    folder = keys_folder(tmp_path / "home" / "lookabout", tmp_path)
    tokens = [token_for(tmp_path, folder, renew) for renew in (False, False, True)]
    assert tokens[0] == tokens[1] != tokens[2]
    assert [path.stat().st_mode & 0o077 for path in folder.iterdir()] == [0]
