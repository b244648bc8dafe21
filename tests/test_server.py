import io
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from PIL import Image

import lookabout
from lookabout.cli.town import SIDES_DEG

pytestmark = pytest.mark.parametrize("engine", ["learned"], indirect=True)


def encoded(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


@pytest.fixture(scope="module")
def server(served, town_index, tmp_path_factory):
    folder = shutil.copytree(town_index.folder, tmp_path_factory.mktemp("served") / "index")
    with served("serve", folder, "--workers", 2) as running:
        running.folder = folder
        yield running


@pytest.fixture
def http(server):
    # A new connection for each request, so that either worker may take it.
    limits = httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(base_url=server.url, timeout=60, limits=limits, trust_env=False) as client:
        yield client


def phone(http):
    return lookabout.Client(lambda name: http.get(f"/downlink/current/{name}").content)


@pytest.mark.parametrize("bits", [None, 128])
def test_a_visit_goes_as_in_the_library(http, town, town_index, bits):
    client = phone(http)

    def look(photo, visit="", **turn):
        headers = {"Lookabout-Visit": visit}
        if bits:
            return http.post(
                "/api/look/packet", content=client.encode(photo, **turn), headers=headers
            )
        return http.post("/api/look/photo", content=encoded(photo), params=turn, headers=headers)

    for square in town[:3]:
        session, heading = town_index.session(bits=bits), square.shops_heading + SIDES_DEG["hedge"]
        expected = session.look(square.photograph(heading))
        first = look(square.photograph(heading)).json()
        assert first["candidates"][0]["view_id"] == expected.candidates[0].view_id
        advice = http.post("/api/reject", headers={"Lookabout-Visit": first["visit"]}).json()
        assert advice["turn_deg"] == pytest.approx(session.reject().turn_deg, abs=15)
        photo = square.photograph(heading + advice["turn_deg"])
        expected = session.look(photo, turned_deg=advice["turn_deg"])
        second = look(photo, advice["visit"], turned_deg=advice["turn_deg"])
        assert second.json()["confidence"] == pytest.approx(expected.confidence, abs=0.02)
        assert second.json()["candidates"][0]["label"] == expected.candidates[0].label
        assert not bits or len(second.content) < 350


def test_downloads_are_compressed_and_cached_by_fingerprint(http):
    card = http.get("/downlink/current/model.json")
    tag = {"If-None-Match": card.headers["etag"]}
    assert http.get("/downlink/current/model.json", headers=tag).status_code == 304
    base = f"/downlink/{card.json()['fingerprint']}"
    graph = http.get(f"{base}/engine/describe.onnx")
    assert "immutable" in graph.headers["cache-control"]
    assert graph.num_bytes_downloaded < len(graph.content)
    for revision, lasts in ((card.json()["revision"], True), ("old", False)):
        channel = http.get(f"{base}/codec/leaf-0-0", params={"revision": revision})
        assert ("immutable" in channel.headers["cache-control"]) == lasts
    assert http.get("/downlink/0123/engine/describe.onnx").status_code == 409
    assert http.get(f"{base}/codec/..%2F..%2Findex.sqlite").status_code == 404


def test_an_upload_is_found_and_its_removal_can_be_undone(http, server, tmp_path):
    picture = encoded(Image.effect_mandelbrot((400, 300), (-2, -1, 1, 1), 60))
    (tmp_path / "secret.png").write_bytes(picture)
    table = f"File;Label;Link\nC:\\Fotos\\ä b.png;Fractal;https://example.org\n{tmp_path}/secret.png;No;\n"
    files = [("../../ä b.png", picture), ("list.csv", table.encode()), ("notes.doc", b"?")]
    reply = http.post("/api/photos", files=[("files", f) for f in files], headers=server.signed)
    assert (reply.json()["added"], reply.json()["changed"]) == (1, 0)
    assert reply.json()["skipped"] == [
        {"name": "notes.doc", "reason": "not in the table"},
        {"name": "secret.png", "reason": "file not found"},
    ]
    assert [path.name for path in server.folder.glob("uploads/*/*")] == ["ä b.png"]
    (best,) = http.post("/api/look/photo", content=picture).json()["candidates"]
    assert (best["label"], best["extra"]) == ("Fractal", {"Link": "https://example.org"})
    (photo,) = http.get("/api/photos?text=fract", headers=server.signed).json()
    for status in (204, 404):
        assert (
            http.delete(f"/api/photos/{photo['id']}", headers=server.signed).status_code == status
        )
    assert http.get(f"/api/thumbnails/{best['view_id']}").status_code == 404
    assert lookabout.open(server.folder).restore().added == 1
    assert (
        http.post("/api/look/photo", content=picture).json()["candidates"][0]["label"] == "Fractal"
    )
    assert http.delete(f"/api/photos/{photo['id']}", headers=server.signed).status_code == 204


@pytest.mark.parametrize("token", [None, "Bearer ", "Bearer wrong"])
def test_changes_need_the_token(http, token):
    headers = {"Authorization": token.strip()} if token else {}
    assert http.delete("/api/photos/1", headers=headers).status_code == 401
    assert http.post("/api/photos", files={"files": b""}, headers=headers).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example.org"},
    ],
)
def test_other_sites_can_neither_read_nor_change(http, server, headers):
    assert http.get("/api/thumbnails/1", headers=headers).status_code == 403
    assert http.delete("/api/photos/1", headers=headers | server.signed).status_code == 403
    assert http.get("/", headers=headers).status_code == (403 if "Host" in headers else 200)


def test_no_reply_shows_a_path_and_nothing_of_a_visitor_is_kept(http, server, town, town_folder):
    def files_but_the_counts():
        paths = (path for path in server.folder.rglob("*") if "usage.sqlite" not in path.name)
        return {path: path.stat().st_mtime_ns for path in paths}

    before = files_but_the_counts()
    photo, near = encoded(town[0].photograph(0)), {"Lookabout-Near": "47.123456,-30"}
    replies = [
        http.post("/api/look/photo?candidates=20", content=photo, headers=near),
        *(http.get(path, headers=server.signed) for path in ("/api/photos", "/api/survey")),
        *map(
            http.get, ("/health", "/metrics", "/api/coverage", "/api/coverage/1", "/openapi.json")
        ),
    ]
    assert files_but_the_counts() == before
    for files in ({"files": ("a.jpg", b"?")}, {"files": ("a.csv", b"?")}, {"files": ("a.x", b"?")}):
        replies.append(http.post("/api/photos", files=files, headers=server.signed))
    assert [reply.status_code for reply in replies] == [200] * 8 + [400] * 3
    for text in (
        *(reply.text for reply in replies),
        server.log.read_text().partition("skipped")[0],
    ):
        assert str(town_folder.parent) not in text
        assert "47.123456" not in text
    assert 'route="look_by_photo",status="200"' in replies[4].text


def test_limits_give_413(http):
    assert http.post("/api/look/packet", content=b"x" * 2000).status_code == 413
    assert http.post("/api/look/packet", content=iter([b"x" * 600] * 3)).status_code == 413
    bitmap = bytearray(encoded(Image.new("1", (8, 8)), "BMP"))
    bitmap[18:26] = (20_000).to_bytes(4, "little") * 2  # Its header now claims 400 megapixels.
    reply = http.post("/api/look/photo", content=bytes(bitmap))
    assert (reply.status_code, "megapixels" in reply.text) == (413, True)


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}openapi.json"),
        *("--header", f"Authorization: {server.signed['Authorization']}", "--seed", "1"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
        *("--max-examples", "15", "--phases", "coverage,fuzzing"),
        *("--exclude-path-regex", "/api/(site|backup|retune)"),  # They are slow, and take no input.
    ]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout


def test_a_source_is_built_and_shared_over_https(served, shops, engine, tmp_path):
    photos = shutil.copytree(shops / "first", tmp_path / "my photos")
    with served("serve", photos, "--host", "0.0.0.0", "--read-only") as running:
        assert "\N{FULL BLOCK}" in running.printed
        (certificate,) = running.log.parent.rglob("*.pem")
        assert certificate.stat().st_mode & 0o077 == 0
        trusting = httpx.create_ssl_context(trust_env=False)
        trusting.load_verify_locations(certificate)
        url = httpx.URL(running.url).copy_with(host="127.0.0.1")
        with httpx.Client(base_url=url, verify=trusting, trust_env=False) as http:
            assert (url.scheme, http.get("/health").json()["photos"]) == ("https", 5)
            assert http.delete("/api/photos/1").status_code == 403
    assert lookabout.open(tmp_path / "my photos.lookabout").info().photos == 5
