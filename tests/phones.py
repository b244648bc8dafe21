"""Chromium at a phone's size, with a faked camera, sensors and page hiding."""

import base64
import io
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"
FAKE_PHONE = """
const lens = Object.assign(document.createElement("canvas"), { width: 298, height: 298 });
const pen = lens.getContext("2d");
window.cameraStarts = 0;
if (navigator.mediaDevices) {
  navigator.mediaDevices.getUserMedia = async () => {
    if (!cameraStarts++) setInterval(() => pen.drawImage(lens, 0, 0), 100);
    return lens.captureStream();
  };
}
pen.fillRect(0, 0, 298, 298);
window.blobOf = (text) => new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
window.point = async (png, heading) => {
  const picture = await createImageBitmap(blobOf(png));
  Object.assign(lens, { width: picture.width, height: picture.height });
  pen.drawImage(picture, 0, 0);
  if (heading === null) return;
  // Upright, with a zero for yaw that is not north.
  const alpha = (720 + 40 - heading) % 360;
  dispatchEvent(new DeviceOrientationEvent("deviceorientation", { alpha, beta: 90, gamma: 0 }));
};
window.newFrames = async () => {
  const video = document.getElementById("camera");
  for (const _ of [1, 2, 3]) await new Promise((done) => video.requestVideoFrameCallback(done));
};
window.hide = (isHidden) => {
  Object.defineProperty(document, "hidden", { value: isHidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
};
window.endCamera = () => {
  const [track] = document.getElementById("camera").srcObject.getVideoTracks();
  track.stop();
  track.dispatchEvent(new Event("ended"));
};
window.tasks = [];
const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (message) {
  tasks.push(message.task);
  return post.call(this, message);
};
"""


def chromium_path():
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def on_phone(browser, url, before="", size=(390, 844), **options):
    """A page and its requests. At the end: no error, and no other site."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    with browser.new_context(viewport=viewport, has_touch=True, is_mobile=True, **options) as phone:
        requests, problems = [], []
        phone.add_init_script(FAKE_PHONE + before)
        page = phone.new_page()
        phone.on("request", lambda request: requests.append(request))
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


def as_text(image):
    return base64.b64encode(png(image)).decode()


def choose(page, image):
    page.wait_for_selector("body.ready")
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": png(image)})


def show_even_a_guess(page):
    page.locator("#guess:visible, #title:visible").click()


def start_camera(page):
    page.get_by_role("button", name="Start camera").tap()
    expect(page.locator("#look")).to_be_visible()


def point(page, image, heading=None):
    page.evaluate("(given) => point(...given).then(newFrames)", [as_text(image), heading])


@contextmanager
def in_settings(page):
    page.get_by_role("button", name="Settings").tap()
    yield page.get_by_role("dialog")
    page.get_by_role("dialog").get_by_role("button", name="Close").tap()


def switch(page, label, is_on=True):
    with in_settings(page) as settings:
        settings.get_by_label(label).set_checked(is_on)


def bodies(requests):
    return [request.post_data_buffer for request in requests if request.post_data_buffer]


def accessibility_faults(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    return [(one["id"], [node["target"] for node in one["nodes"]]) for one in found]
