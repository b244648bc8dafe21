import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_one_line_error(result, cause):
    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_the_demo_fails_once_then_succeeds(cli, tmp_path):
    result = cli("demo", "--no-serve", cwd=tmp_path)
    first, second = (line for line in result.stdout.splitlines() if line.startswith("Look"))
    assert "generated" in result.stdout
    assert ": not found" in first
    assert ": found" in second
    assert "the right square" in result.stdout
    assert os.listdir(tmp_path) == []


def test_from_build_to_remove(cli, town, shops, tmp_path):
    index, name = tmp_path / "index", f"first/{town[1].name}.jpg"
    scanned = records(cli("scan", "first", "--json", cwd=shops))
    assert {"path", "lat", "lon", "heading", "label", "panorama", "skipped"} <= set(scanned[0])
    assert records(cli("build", "first", index, "--json", cwd=shops))[0]["photos"] == len(scanned)
    assert "Added 5 photos" in cli("add", index, shops / "more").stdout
    (answer,) = records(cli("locate", index, shops / name, "--bits", 64, "--json"))
    assert (answer["candidates"][0]["path"], answer["found"]) == (name, True)
    assert cli("remove", index, name).stdout == "Removed 1 photo.\n"
    assert records(cli("refit", index, "--json"))[0]["views"] == 9


def test_locate_goes_on_after_an_unreadable_photo(cli, town, shops, pristine_shop_index):
    photo = shops / "first" / f"{town[2].name}.jpg"
    result = cli("locate", pristine_shop_index.folder, "gone.jpg", photo, "--near", "-33.8,151.2")
    assert result.returncode == 1
    assert "gone.jpg" in result.stderr
    assert f"found {town[2].name}" in result.stdout


def test_one_look_imports_only_what_it_uses(cli, town, shops, pristine_shop_index):
    photo = shops / "first" / f"{town[2].name}.jpg"
    result = cli("locate", pristine_shop_index.folder, photo, env={"PYTHONVERBOSE": "1"})
    assert f"found {town[2].name}" in result.stdout
    imported = set(re.findall(r"^import '([\w.]+)'", result.stderr, re.MULTILINE))
    assert "onnxruntime" in imported
    assert not imported & {
        *("numba", "scipy.special", "scipy.linalg", "onnx", "rich", "jinja2", "filelock"),
        *("lookabout.building.intake", "lookabout.photos.sources"),
    }


@pytest.mark.parametrize("engine", ["learned"], indirect=True)
def test_eval_reports_every_row(cli, town, town_index, tmp_path):
    rows = ["path,lat,lon,panorama"]
    for square in town[:3]:
        Image.fromarray(square.panorama(1, -1)).save(tmp_path / f"{square.number}.jpg")
        rows.append(f"{square.number}.jpg,{square.lat},{square.lon},yes")
    (tmp_path / "queries.csv").write_text("\n".join(rows))
    *first, whole, packet = records(
        cli("eval", town_index.folder, tmp_path / "queries.csv", "--json")
    )
    assert [(row["method"], row["gps"]) for row in first] == [
        *(("whole photo", False), ("128 bits", False)),
        *(("whole photo", True), ("128 bits", True), ("GPS alone", True)),
    ]
    assert {(row["queries"], row["radius_m"]) for row in first} == {(24, 25)}
    # Of a square's eight views, one to three show its shops. The others look the same everywhere.
    assert all(12 <= row["recall_at_1"] <= 70 for row in first[:2])
    assert all(row["recall_at_1"] >= first[0]["recall_at_1"] + 20 for row in first[2:4])
    for row in (whole, packet):
        assert row["second_look_failure"] < row["first_look_failure"] / 2


def test_a_walk_is_not_exported_over_its_own_table(cli, project):
    table = project.table("file", "photos/0.jpg")
    result = cli("track", project.build(table).folder, table, "--export", table)
    assert table.read_text() == "file\nphotos/0.jpg"
    assert_one_line_error(result, "it lists the photos")


def test_labels_stay_text(cli, shops, tmp_path):
    photo = next(shops.rglob("*.jpg"))
    (tmp_path / "t.csv").write_text(f"path,label\n{photo},[/red]\x1b[2J\n")
    output = cli("scan", tmp_path / "t.csv").stdout
    assert "[/red]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("build", ".", "index"), "no photos"),
        (("build", "gone", "index"), "does not exist"),
        (("build", ".", "index", "--engine", "magic"), "no engine 'magic'"),
        (("info", "index"), "does not exist"),
        (("add", ".", "."), "not a Lookabout index"),
        (("locate", "index", "a.jpg", "--near", "here"), "LAT,LON"),
        (("eval", ".", "gone"), "gone does not exist"),
        (("survey", "index", "--report", "gone/a.html"), "a folder that exists"),
        (("survey", "index", "--report", "a.geojson"), "name the page, as in a.html"),
        (("serve", "new", "--new-token", "--token", "x" * 30), "leave out --token"),
        (("serve", "new", "--port", "0", "--key", "key.pem"), "--key is for --certificate"),
    ],
)
def test_mistakes_give_one_line(cli, tmp_path, arguments, cause):
    assert_one_line_error(cli(*arguments, cwd=tmp_path), cause)
    assert os.listdir(tmp_path) == []


def test_a_model_that_cannot_be_downloaded_gives_one_line(cli, shops, tmp_path_factory, tmp_path):
    class HasNothing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), HasNothing) as empty_hub:
        threading.Thread(target=empty_hub.serve_forever, daemon=True).start()
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{empty_hub.server_port}",
            "HF_HUB_CACHE": str(tmp_path_factory.mktemp("empty cache")),
        }
        result = cli("build", shops, "index", "--engine", "learned", env=hub, cwd=tmp_path)
        empty_hub.shutdown()
    assert_one_line_error(result, "cannot download")
    assert os.listdir(tmp_path) == []
