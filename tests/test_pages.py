"""The pages in Chromium at a phone's size, with a faked camera, position and orientation."""

import base64
import io
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from playwright.sync_api import expect, sync_playwright

import lookabout
from lookabout.cli.town import SIDES_DEG
from lookabout.phone import packet
from lookabout.phone.anchor_payload import unpack_anchors
from lookabout.photos import decoding
from lookabout.search.visit import unpack_visit

learned_only = pytest.mark.parametrize("engine", ["learned"], indirect=True)
expect.set_options(timeout=15_000)

FAKE_PHONE = """
const lens = Object.assign(document.createElement("canvas"), { width: 298, height: 298 });
const pen = lens.getContext("2d");
navigator.mediaDevices.getUserMedia = async () => lens.captureStream();
setInterval(() => pen.drawImage(lens, 0, 0), 30);
window.point = async (png, heading) => {
  const bytes = Uint8Array.from(atob(png), (letter) => letter.charCodeAt(0));
  pen.drawImage(await createImageBitmap(new Blob([bytes])), 0, 0, 298, 298);
  // Upright, with a zero for yaw that is not north.
  const alpha = (720 + 40 - heading) % 360;
  dispatchEvent(new DeviceOrientationEvent("deviceorientation", { alpha, beta: 90, gamma: 0 }));
  const video = document.getElementById("camera");
  for (const _ of [1, 2, 3]) await new Promise((done) => video.requestVideoFrameCallback(done));
};
"""
# Chromium does not show a request's body if that is a Blob.
KEEP_BODIES = """() => {
  const send = fetch;
  window.sentBodies = [];
  window.fetch = (url, options) => {
    const bytes = options?.body?.arrayBuffer().then((data) => [...new Uint8Array(data)]);
    if (bytes) sentBodies.push(bytes);
    return send(url, options);
  };
}"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def on_phone(browser, url, **options):
    """A page and its requests. At the end: no error, no dialog, and no other site."""
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone, **options) as context:
        requests, problems = [], []
        page = context.new_page()
        context.on("request", lambda request: requests.append(request))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(url)
        yield page, requests
        assert problems == []
        origin = url[: url.index("/", 8)]
        assert all(r.url.removeprefix("blob:").startswith((origin, "data:")) for r in requests)


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def choose(page, image):
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": png(image)})


def go_private(page):
    page.get_by_label("Private mode").check()
    expect(page.locator("#status")).to_be_empty()


def bodies(requests):
    return [request.post_data_buffer for request in requests if request.post_data_buffer]


@pytest.fixture(scope="module")
def server(served, town_index):
    with served("serve", town_index.folder) as running:
        yield running


@pytest.mark.parametrize("private", [False, True], ids=["photo", "private"])
def test_look_reject_turn_found(browser, server, town, town_index, private):
    square = town[7]
    heading = square.shops_heading + SIDES_DEG["hedge"]
    place = {"latitude": square.lat + 0.003, "longitude": square.lon, "accuracy": 3000}
    options = {"geolocation": place, "permissions": ["geolocation"]}
    with on_phone(browser, server.url, **options) as (page, requests):

        def point(turn_deg):
            picture = base64.b64encode(png(square.photograph(heading + turn_deg))).decode()
            page.evaluate("(given) => point(...given)", [picture, heading + turn_deg])

        page.evaluate(FAKE_PHONE + "null")
        if private:
            go_private(page)
        page.get_by_role("button", name="Start camera").tap()
        expect(page.locator("#look")).to_be_visible()
        point(0)
        page.locator("#look").tap()
        expect(page.locator("#result")).to_contain_text("Not found")
        expect(page.locator("#result")).not_to_contain_text(square.name)
        page.get_by_role("button", name="That's not it").tap()
        expect(page.locator("#answer")).to_be_hidden()
        expect(page.locator("#turn-text")).to_have_text("Turn right")
        point(int(re.match(r"\d+", page.inner_text("#turn-left"))[0]))
        expect(page.locator("#turn-text")).to_contain_text("Hold it there")
        page.locator("#look").tap()
        expect(page.locator("#result")).to_contain_text(re.compile(f"Found.*{square.name}"))
        expect(page.locator("#map")).to_be_visible()
        expect(page.locator("#sent")).to_contain_text("with your position and your turn")
        if private:
            first, second = bodies(requests)
            assert second.hex() == page.inner_text("#sent code")
            hints = packet.unpack(second, town_index.info().fingerprint).hints
            assert (max(len(first), len(second)) <= 26, 45 <= hints.turned_deg <= 135) == (
                True,
            ) * 2
            assert hints.fix.lat == pytest.approx(place["latitude"], abs=1e-4)
            assert max(len(request.url) for request in requests) < 120


def test_the_browser_names_the_anchors_that_python_does(
    browser, server, town, town_index, tmp_path
):
    town_index.export(tmp_path)
    client, fingerprint = lookabout.Client(tmp_path), town_index.info().fingerprint
    with on_phone(browser, server.url) as (page, requests):
        go_private(page)
        for square in town[:3]:
            photo = square.photograph(square.shops_heading)
            with page.expect_response("**/look/packet"):
                choose(page, photo)
            (theirs, their_scores, their_evidence), (ours, our_scores, our_evidence) = (
                unpack_anchors(packet.unpack(data, fingerprint).payload)
                for data in (bodies(requests)[-1], client.encode(photo))
            )
            assert len(theirs) == len(ours) > 4
            # Rounding differs between the runtimes, so near ties may swap.
            shared, their_rows, our_rows = np.intersect1d(theirs, ours, return_indices=True)
            assert len(shared) >= 0.7 * len(ours)
            assert set(ours[:2]) <= set(shared)
            tolerance = 0.12 * our_scores[0]
            assert their_scores[their_rows] == pytest.approx(our_scores[our_rows], abs=tolerance)
            assert their_evidence.max() == pytest.approx(our_evidence.max(), rel=0.3)


@learned_only
def test_denied_permissions_leave_files_and_words(browser, server, town):
    with on_phone(browser, server.url) as (page, _):
        page.get_by_role("button", name="Start camera").tap()
        expect(page.locator("#status")).to_contain_text("Choose a photo instead")
        expect(page.get_by_label("Use my position")).not_to_be_checked()
        choose(page, town[0].photograph(town[0].shops_heading + SIDES_DEG["hedge"]))
        expect(page.locator("#turn-text")).to_contain_text(re.compile(r"Turn right about \d+°"))
        expect(page.locator("#arrow")).to_be_hidden()


@learned_only
def test_a_dropped_connection_can_be_retried_and_leaks_no_picture(browser, server, town):
    with on_phone(browser, server.url, service_workers="block") as (page, requests):
        page.context.route("**/downlink/**", lambda route: route.abort())
        page.get_by_label("Private mode").check()
        expect(page.locator("#status")).to_contain_text("No connection")
        choose(page, town[1].photograph(town[1].shops_heading))
        expect(page.locator("#retry")).to_be_enabled()
        page.wait_for_timeout(500)
        assert bodies(requests) == []
        page.context.unroute("**/downlink/**")
        page.get_by_role("button", name="Try again").tap()
        expect(page.locator("#result")).to_contain_text(town[1].name)
        assert max(map(len, bodies(requests))) <= 26


def test_private_mode_follows_a_refit_to_another_codec(
    browser, served, shops, town, tiny_network, tmp_path
):
    index = lookabout.build(shops, tmp_path / "index", model=tiny_network)
    with served("serve", index.folder) as server, on_phone(browser, server.url) as (page, requests):
        go_private(page)
        for square in town[:2]:
            choose(page, square.photograph(square.shops_heading, 0, 0))
            (best, *_) = (
                index.session().look(square.photograph(square.shops_heading, 0, 0)).candidates
            )
            expect(page.locator("#result img")).to_have_attribute(
                "src", f"api/thumbnails/{best.view_id}"
            )
            assert packet.unpack(bodies(requests)[-1], index.info().fingerprint).payload
            page.get_by_role("button", name="Start over").tap()
            index.refit(codec="mcvd")


def test_labels_and_links_stay_inert_on_both_pages(
    browser, served, shops, town, tiny_network, tmp_path
):
    label, link = "<img src=x onerror=document.title='run'>", "javascript:document.title='run'"
    photos = [shops / "first" / f"{square.name}.jpg" for square in town[:3]]
    rows = [
        f"{path},47,-30.{n}001,{label}{n},{link},https://example.org/"
        for n, path in enumerate(photos)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["path,lat,lon,label,link,credit", *rows[:2]]))
    index = lookabout.build(
        tmp_path / "t.csv", tmp_path / "index", model=tiny_network, public="credit"
    )

    def assert_inert(page, where):
        expect(page.locator(where).first).to_contain_text(label)
        assert page.locator("img[src=x], a[href^=javascript]").count() == 0
        assert page.title() != "run"

    with served("serve", index.folder) as server:
        with on_phone(browser, server.url) as (page, _):
            page.set_input_files("#file", photos[0])
            assert_inert(page, "#result")
            expect(page.locator("#result a")).to_have_attribute("href", "https://example.org/")
        with on_phone(browser, server.operator) as (page, _):
            assert_inert(page, "#photos")
            page.set_input_files("#try", photos[0])
            assert_inert(page, "#tried")
            page.set_input_files("#add", photos[2])
            expect(page.locator("#photos li")).to_have_count(3)
            page.on("dialog", lambda dialog: dialog.accept())
            page.get_by_role("button", name="Remove").first.tap()
            expect(page.locator("#summary")).to_contain_text("2 photos")
            assert "token" not in page.url
            page.reload()
            expect(page.locator("#photos li")).to_have_count(2)
            page.locator("#map").tap()  # The one place that is left is in the middle.
            assert_inert(page, ".leaflet-tooltip")


@learned_only
def test_a_heic_leaves_the_phone_without_its_tags(browser, server, town):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitude: (47, 1, 2), GPS.GPSAreaInformation: b"SECRET"}
    )
    exif[Base.Orientation] = 6
    photo = town[1].photograph(town[1].shops_heading).rotate(90)
    photo.save(file, "HEIF", exif=exif.tobytes(), xmp=b"<x>SECRET</x>", tile_size=128)
    heic = file.getvalue() + b"\0\0\0\x0empvdSECRET" + b"a maker's SECRET trailer"
    assert heic.count(b"SECRET") == 4
    with on_phone(browser, server.url) as (page, _):
        page.evaluate(KEEP_BODIES)
        page.set_input_files("#file", {"name": "a.heic", "mimeType": "image/heic", "buffer": heic})
        expect(page.locator("#result")).to_contain_text(town[1].name)
        expect(page.locator("#sent")).to_contain_text("without its tags")
        tiff = io.BytesIO()
        photo.save(tiff, "TIFF")
        for data in (tiff.getvalue(), heic[:200]):
            page.evaluate("document.getElementById('status').textContent = ''")
            page.set_input_files("#file", {"name": "a", "mimeType": "image/tiff", "buffer": data})
            expect(page.locator("#status")).to_contain_text("cannot read that file")
        (sent,) = map(bytes, page.evaluate("Promise.all(sentBodies)"))
    assert b"SECRET" not in sent
    assert np.array_equal(decoding.read_pixels(sent), decoding.read_pixels(file.getvalue()))


@learned_only
@pytest.mark.parametrize("private", [False, True], ids=["photo", "private"])
def test_no_fix_leaves_once_the_box_is_unticked(browser, server, town, private):
    place = {"latitude": town[1].lat, "longitude": town[1].lon, "accuracy": 30}
    options = {"geolocation": place, "permissions": ["geolocation"]}
    with on_phone(browser, server.url, **options) as (page, _):
        page.get_by_label("Use my position").check()
        if private:
            go_private(page)
        choose(page, town[1].photograph(town[1].shops_heading))
        expect(page.locator("#sent")).to_contain_text("with your position")
        expect(page.locator("#reject")).to_be_enabled()
        page.get_by_label("Use my position").uncheck()
        with page.expect_response("**/reject") as reply:
            page.get_by_role("button", name="That's not it").tap()
        headers = reply.value.request.headers
        (look,) = unpack_visit(headers["lookabout-visit"]).looks
        assert (reply.value.status, headers.get("lookabout-near"), look.hints.fix) == (
            200,
            None,
            None,
        )


def test_a_plan_is_drawn_floor_by_floor(browser, served, cli, project, tmp_path):
    rows = ["photos/0.jpg,1,2,Ground", "photos/1.jpg,20,2,Ground", "photos/2.jpg,9,8,<b>1"]
    index = project.build(project.table("path,x,y,floor", *rows))
    Image.new("RGB", (300, 100), "white").save(tmp_path / "floor.png")
    assert (
        "the floors are" in cli("floor", index.folder, tmp_path / "floor.png", "--width", 30).stderr
    )
    index.set_floor_picture("<B>1", tmp_path / "floor.png", 30)
    assert cli("survey", index.folder, "--report", tmp_path / "survey.html").returncode == 0

    def assert_picture(page):
        picture = page.locator("#map img")
        expect(picture).to_have_js_property("naturalWidth", 300)
        box = picture.bounding_box()
        assert box["width"] == pytest.approx(3 * box["height"], rel=0.02)

    with served("serve", index.folder) as server:
        with on_phone(browser, server.url) as (page, _):
            page.set_input_files("#file", project.photo(2))
            expect(page.locator("#result")).to_contain_text("9.0 m, 8.0 m on the planFloor: <b>1")
            assert_picture(page)
            expect(page.get_by_label("Use my position")).to_be_hidden()
        for url in (server.operator, (tmp_path / "survey.html").as_uri()):
            with on_phone(browser, url) as (page, _):
                assert_picture(page)
                page.locator("#map").tap()  # The one place on this floor is in the middle.
                expect(page.locator(".leaflet-tooltip")).to_contain_text("2.jpg")
                page.get_by_label("Floor").select_option("Ground")
                expect(page.locator("#map img")).to_have_count(0)


def test_a_walk_is_drawn_floor_by_floor(browser, cli, shops, blank, tmp_path):
    walk = tmp_path / "walk"
    walk.mkdir()
    first, second = (Path(shutil.copy(p, walk)) for p in sorted((shops / "first").iterdir())[:2])
    blank.save(walk / "lens cap.jpg")
    (tmp_path / "plan.csv").write_text(f"path,x,y,floor\n{first},1,2,Ground\n{second},3,2,<b>1")
    index = lookabout.build(tmp_path / "plan.csv", tmp_path / "index", "words")
    result = cli("track", index.folder, walk, "--export", tmp_path / "walk.html")
    assert result.stdout == "Found 2 of 3 pictures.\n", result.stderr
    with on_phone(browser, (tmp_path / "walk.html").as_uri()) as (page, _):
        for floor, photo in (("Ground", first), ("<b>1", second)):
            page.get_by_label("Floor").select_option(floor)
            page.locator("#map").tap()
            expect(page.locator(".leaflet-tooltip").last).to_contain_text(photo.name)
        expect(page.locator("table")).to_contain_text("lens cap.jpg")


def test_the_demo_can_be_tried_at_a_desk(browser, served):
    with served("demo") as server, on_phone(browser, server.url) as (page, _):
        page.locator("#look").click()
        expect(page.locator("#result")).to_contain_text("Not found")
        expect(page.locator("#turn-text")).to_have_text("Turn right")
        while "Hold" not in page.inner_text("#turn-text"):
            page.mouse.move(250, 150)
            page.mouse.down()
            page.mouse.move(200, 150)
            page.mouse.up()
        page.locator("#look").click()
        square = re.search(r"A visitor in (.+) has no GPS", server.printed)[1]
        expect(page.locator("#result")).to_contain_text(re.compile(f"Found.*{square}"))
