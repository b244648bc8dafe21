"""A server's pages in Chromium."""

import io
import re
import shutil

import numpy as np
import pytest
from hosting import hosted
from marks import words_only
from phones import (
    FAKE_PHONE,
    accessibility_faults,
    as_text,
    bodies,
    choose,
    on_phone,
    point,
    show_even_a_guess,
    start_camera,
    switch,
)
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from playwright.sync_api import Error, expect

import lookabout
from lookabout.cli.town import SIDES_DEG
from lookabout.phone import packet
from lookabout.photos import decoding
from lookabout.search.visit import unpack_visit
from lookabout.server.certificate import certificate_for

# As if the index were too large for a phone.
TOO_LARGE = """
const fetchWhole = fetch;
window.fetch = async (url, options) => {
  const response = await fetchWhole(url, options);
  if (!String(url).endsWith("site.json")) return response;
  return Response.json({ ...(await response.json()), modes: ["picture", "packets"] });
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
def server(served, town_index):
    with served("serve", town_index.folder) as running:
        yield running


@pytest.fixture(scope="module")
def shop(served, gallery, tmp_path_factory):
    # A copy, since the name is stored in the index.
    folder = shutil.copytree(gallery / "index", tmp_path_factory.mktemp("shop") / "index")
    with served("serve", folder, "--name", "The Shop") as running:
        yield running


def front(square):
    return square.photograph(square.shops_heading)


@words_only
@pytest.mark.parametrize("mode", ["picture", "phone", "packets"])
def test_look_turn_found(browser, server, town, town_index, mode):
    square = town[7]
    heading = square.shops_heading + SIDES_DEG["hedge"]
    place = {"latitude": square.lat + 0.003, "longitude": square.lon, "accuracy": 3000}
    options = {"geolocation": place, "permissions": ["geolocation"]}
    before = TOO_LARGE * (mode == "packets")
    with on_phone(browser, server.url, before, **options) as (page, requests):
        if mode != "picture":
            switch(page, "Private mode")
        if mode == "phone":
            switch(page, "Scan as I point", False)
        says = {"picture": "a small picture", "phone": "on this phone", "packets": "a few bytes"}
        expect(page.locator("#mode")).to_contain_text(says[mode])
        start_camera(page)
        point(page, square.photograph(heading), heading)
        page.locator("#look").tap()
        expect(page.locator("#turn-text")).to_have_text("Not found. Turn right", timeout=60_000)
        expect(page.locator("#answer")).to_be_hidden()
        heading += int(re.match(r"\d+", page.inner_text("#turn-left"))[0])
        point(page, square.photograph(heading), heading)
        expect(page.locator("#turn-text")).to_contain_text("Hold it there")
        page.locator("#look").tap()
        expect(page.locator("#answer")).to_contain_text(re.compile(f"Found.*{square.name}"))
        expect(page.locator("#map")).to_be_visible()
        if mode == "phone":
            assert {request.method for request in requests} == {"GET"}
            return
        expect(page.locator("#sent")).to_contain_text("Your position went with it. The way")
        if mode == "packets":
            first, second = bodies(requests)
            hints = packet.unpack(second, town_index.info().fingerprint).hints
            assert max(len(first), len(second)) <= 26
            assert 45 <= hints.turned_deg <= 135
            assert hints.fix.lat == pytest.approx(place["latitude"], abs=1e-4)
            assert max(len(request.url) for request in requests) < 120


@words_only
def test_denied_permissions_leave_files_and_words(browser, server, town):
    no_camera = "navigator.mediaDevices.getUserMedia = () => Promise.reject(new Error());"
    with on_phone(browser, server.url, no_camera) as (page, _):
        page.get_by_role("button", name="Start camera").tap()
        expect(page.locator("#status")).to_contain_text("Choose a photo instead")
        expect(page.locator("#position-note")).to_contain_text("Not allowed")
        choose(page, town[0].photograph(town[0].shops_heading + SIDES_DEG["hedge"]))
        expect(page.locator("#turn-text")).to_contain_text(re.compile(r"Turn right about \d+°"))
        expect(page.locator("#arrow")).to_be_hidden()
        page.context.grant_permissions(["geolocation"])
        page.context.set_geolocation({"latitude": 1, "longitude": 2})
        switch(page, "Use my position")
        expect(page.locator("#position-note")).not_to_contain_text("Not allowed")


def test_a_download_that_is_cut_can_be_retried_and_leaks_no_picture(browser, shop, town):
    with on_phone(browser, shop.url, service_workers="block") as (page, requests):
        held = []
        page.context.route("**/*.bin", lambda route: held.append(route))
        switch(page, "Private mode")
        choose(page, front(town[1]))
        while not held:
            page.wait_for_timeout(50)
        held[0].abort()
        page.context.route("**/*.bin", lambda route: route.fulfill(status=502, body="Bad Gateway"))
        expect(page.locator("#status")).to_have_text("The server cannot answer just now.")
        page.context.unroute("**/*.bin")
        page.get_by_role("button", name="Try again").tap()
        expect(page.locator("#title")).to_have_text(town[1].name)
        assert [request for request in requests if request.method != "GET"] == []


def test_a_failed_look_claims_nothing_and_start_over_clears_it(browser, shop, town):
    with on_phone(browser, shop.url, size=(640, 360)) as (page, _):
        expect(page.get_by_role("heading", level=1)).to_have_text("The Shop")
        page.context.set_offline(True)
        choose(page, front(town[1]))
        expect(page.locator("#status")).to_contain_text("No connection")
        expect(page.locator("#sent")).to_have_text("The last look got no answer.")
        assert accessibility_faults(page) == []
        page.context.set_offline(False)
        page.get_by_role("button", name="Try again").tap()
        for part in ("#title", "#result img", "#reject"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        page.context.set_offline(True)
        choose(page, front(town[2]))
        expect(page.locator("#retry")).to_be_visible()
        expect(page.locator("#answer")).to_be_hidden()
        page.get_by_role("button", name="Start over").tap()
        expect(page.locator("#status")).to_be_empty()
        expect(page.locator("#retry")).to_be_hidden()


def test_a_double_tap_rejects_once_and_a_miss_is_no_card(browser, shop, town):
    with on_phone(browser, shop.url) as (page, requests):
        start_camera(page)
        point(page, front(town[1]))
        page.locator("#look").tap()
        expect(page.locator("#reject")).to_be_visible()
        box, before = page.locator("#reject").bounding_box(), len(requests)
        for _ in range(2):
            page.touchscreen.tap(box["x"] + 0.7 * box["width"], box["y"] + box["height"] / 3)
        expect(page.locator("#turn-text")).to_contain_text("Move closer")
        posted = [one.url.split("/")[-1] for one in requests[before:] if one.method == "POST"]
        assert posted == ["reject"]
        choose(page, front(town[8]).point(lambda level: level // 8))
        expect(page.locator("#turn-text")).to_have_text(
            "Not found. It is too dark. Find more light."
        )
        expect(page.locator("#answer:visible, #guess:visible")).to_have_count(0)


def test_the_camera_comes_back_after_it_has_ended(browser, shop, town):
    with on_phone(browser, shop.url) as (page, _):
        start_camera(page)
        page.evaluate("endCamera()")
        page.wait_for_function("() => cameraStarts === 2")
        page.evaluate("hide(true), endCamera()")
        assert page.evaluate("cameraStarts") == 2
        page.evaluate("hide(false)")
        page.wait_for_function("() => cameraStarts === 3")
        point(page, front(town[2]))
        page.locator("#look").tap()
        expect(page.locator("#title")).to_have_text(town[2].name)
        page.evaluate("navigator.mediaDevices.getUserMedia = () => Promise.reject(), endCamera()")
        page.get_by_role("button", name="Close").tap()
        expect(page.get_by_role("button", name="Start camera")).to_be_visible()


@words_only
def test_sensors_are_read_as_ipads_and_androids_mean_them(browser, server, town):
    place = {"latitude": town[1].lat, "longitude": town[1].lon, "accuracy": 3000}
    options = {"geolocation": place, "permissions": ["geolocation"], "user_agent": "Android 15"}
    ipad = """(degrees) => {
      Object.defineProperty(screen.orientation, "angle", { value: 90, configurable: true });
      const angles = { alpha: -degrees, beta: 90, gamma: 0 };
      const compass = { webkitCompassHeading: degrees, webkitCompassAccuracy: 5 };
      const event = new DeviceOrientationEvent("deviceorientation", angles);
      dispatchEvent(Object.assign(event, compass));
    }"""
    with on_phone(browser, server.url, **options) as (page, _):

        def look(degrees):
            page.evaluate(ipad, degrees)
            with page.expect_request("**/look/photo?*") as sent:
                page.locator("#look").tap()
            expect(page.locator("#arrow")).to_be_visible()
            return sent.value

        start_camera(page)
        point(page, town[1].photograph(town[1].shops_heading + SIDES_DEG["hedge"]))
        first = look(100)
        declination_deg = page.request.get(server.url + "site.json").json()["declination_deg"]
        assert abs(declination_deg) > 3
        assert first.url.endswith(f"heading={100 + declination_deg}")
        assert first.headers["lookabout-near"].endswith(",4860")
        assert "turned_deg=" in look(110).url
        page.evaluate("hide(true), hide(false)")
        expect(page.locator("#arrow")).to_be_hidden()
        assert "turned_deg=" not in look(120).url


def test_behind_a_certificate_warning_a_reload_fetches_no_data_again(
    browser, served, own_gallery, town, tmp_path
):
    with (
        served(
            "serve",
            own_gallery[0].folder,
            "--certificate",
            certificate_for(["127.0.0.1"], tmp_path / "keys"),
        ) as server,
        on_phone(browser, server.url, ignore_https_errors=True, service_workers="block") as (
            page,
            requests,
        ),
    ):
        switch(page, "Private mode")
        for is_first in (True, False):
            choose(page, front(town[1]))
            expect(page.locator("#result img")).to_be_visible()
            assert any(request.url.endswith(".bin") for request in requests) == is_first
            requests.clear()
            page.reload()


def test_only_allowed_sites_may_use_the_library(browser, served, own_gallery, town, tmp_path):
    (tmp_path / "index.html").write_text("<title>Mine</title>")
    use = """async ([url, png, mode]) => {
      const index = await (await import(`${url}lookabout.js`)).open(url, { mode });
      const [best] = (await index.session().look(blobOf(png))).candidates;
      return [best.label, (await index.picture(best)).size > 0];
    }"""
    with (
        hosted(tmp_path) as allowed,
        hosted(tmp_path) as other,
        served("serve", own_gallery[0].folder, "--allow-origin", allowed.url) as server,
        browser.new_context() as context,
    ):
        context.add_init_script(FAKE_PHONE)
        page = context.new_page()
        page.goto(allowed.url)
        for mode in ("picture", "phone"):
            assert page.evaluate(use, [server.url, as_text(front(town[1])), mode]) == [
                town[1].name,
                True,
            ]
        origin = {"Origin": page.evaluate("location.origin"), **server.signed}
        assert page.request.get(server.url + "api/photos", headers=origin).status == 403
        page.goto(other.url)
        with pytest.raises(Error, match="Failed to fetch"):
            page.evaluate(use, [server.url, "", "picture"])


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
            choose(page, Image.open(photos[0]))
            show_even_a_guess(page)
            assert_inert(page, "#answer")
            expect(page.locator("#result a")).to_have_attribute("href", "https://example.org/")
        with on_phone(browser, server.operator) as (page, _):
            assert_inert(page, "#photos")
            page.set_input_files("#try", photos[0])
            assert_inert(page, "#tried")
            page.set_input_files("#add", photos[2])
            expect(page.locator("#photos li")).to_have_count(3)
            page.get_by_role("button", name="Remove").last.tap()
            expect(page.locator("#summary")).to_contain_text("2 photos")
            assert "token" not in page.url
            page.reload()
            expect(page.locator("#photos li")).to_have_count(2)
            page.get_by_role("link", name="Improve").tap()
            page.locator("#map").tap()  # The one place that is left is in the middle.
            assert_inert(page, ".leaflet-tooltip")


@words_only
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
        page.wait_for_selector("body.ready")
        page.evaluate(KEEP_BODIES)
        page.set_input_files("#file", {"name": "a.heic", "mimeType": "image/heic", "buffer": heic})
        expect(page.locator("#title")).to_have_text(town[1].name)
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


@words_only
@pytest.mark.parametrize("private", [False, True], ids=["photo", "private"])
def test_no_fix_leaves_once_the_box_is_unticked(browser, server, town, private):
    place = {"latitude": town[1].lat, "longitude": town[1].lon, "accuracy": 30}
    options = {"geolocation": place, "permissions": ["geolocation"]}
    with on_phone(browser, server.url, TOO_LARGE, **options) as (page, _):
        switch(page, "Use my position")
        switch(page, "Private mode", private)
        choose(page, town[1].photograph(town[1].shops_heading))
        expect(page.locator("#sent")).to_contain_text("Your position went")
        switch(page, "Use my position", False)
        with page.expect_response("**/reject") as reply:
            page.get_by_role("button", name="That's not it").tap()
        headers = reply.value.request.headers
        (look,) = unpack_visit(headers["lookabout-visit"]).looks
        assert (reply.value.status, headers.get("lookabout-near"), look.hints.fix) == (
            200,
            None,
            None,
        )


def test_the_demo_can_be_tried_at_a_desk(browser, served):
    with served("demo") as server, on_phone(browser, server.url) as (page, _):
        page.locator("#look").click()
        expect(page.locator("#turn-text")).to_have_text("Not found. Turn right")
        while "Hold" not in page.inner_text("#turn-text"):
            page.mouse.move(250, 150)
            page.mouse.down()
            page.mouse.move(200, 150)
            page.mouse.up()
        page.locator("#look").click()
        square = re.search(r"A visitor in (.+) has no GPS", server.printed)[1]
        expect(page.locator("#answer")).to_contain_text(re.compile(f"Found.*{square}"))
