"""The operator's page, used as a curator would. What it did is checked after a restart."""

import zipfile
from contextlib import ExitStack

import httpx
import openpyxl
import pytest
from phones import accessibility_faults, on_phone, png
from PIL import Image
from playwright.sync_api import expect

import lookabout


class Desk:
    """A server that can be restarted, and the operator's page."""

    def __init__(self, stack, served, browser, source):
        self._served, self._source = served, source
        self._running = stack.enter_context(ExitStack())
        self.server = self._running.enter_context(served("serve", source))
        self.page, _ = stack.enter_context(on_phone(browser, self.server.operator, size=(360, 740)))
        self.page.on("dialog", lambda dialog: dialog.accept())
        expect(self.page.locator("#tools")).to_be_visible()

    def restart(self, *options):
        self._running.close()
        again = self._served("serve", self._source, *options, after=self.server)
        self.server = self._running.enter_context(again)
        self.page.reload()

    def press(self, name, outcome=None):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.expect(outcome)

    def choose(self, selector, files, outcome):
        given = [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
        self.page.set_input_files(selector, given)
        self.expect(outcome)

    def expect(self, outcome):
        if outcome:
            expect(self.page.locator("#status")).to_contain_text(outcome)

    def go(self, link):
        self.page.get_by_role("link", name=link).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def download(self, name, folder):
        with self.page.expect_download() as download:
            self.press(name)
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def look(self, photo):
        url = f"{self.server.url}api/look/photo"
        return httpx.post(url, content=photo.read_bytes(), timeout=60, trust_env=False).json()

    def assert_accessible(self):
        assert accessibility_faults(self.page) == []
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture
def desk_at(served, browser):
    with ExitStack() as stack:
        yield lambda source: Desk(stack, served, browser, source)


@pytest.fixture
def desk(desk_at, project):
    rows = (f"photos/{n}.jpg,Work {n},Painter {n}" for n in range(3))
    return desk_at(project.build(project.table("file,title,Artist", *rows)).folder)


def titles(page):
    return page.locator("#photos li:visible strong")


def test_an_empty_collection_takes_mixed_batches_and_folders(desk_at, project, tmp_path):
    desk, photo = desk_at(tmp_path / "new"), lambda n: project.photo(n).read_bytes()
    page = desk.page
    expect(page.locator("#none")).to_contain_text("Add your first photos")
    names = ["cover.jpg", "cover.jpg", "Shot 9.41\u202fAM.jpg", "写真\u3000一.jpg"]
    files = [*zip(names, map(photo, range(4)), strict=True), ("again.jpg", photo(0))]
    desk.choose("#add", [*files, ("notes.txt", b"Buy milk")], "Added 4 photos. Skipped 2.")
    lines = [
        "again.jpg — skipped: duplicate: the same as cover.jpg",
        "notes.txt — skipped: not a photo",
        *("added: “cover”", "added: “cover (2)”", "AM.jpg — added", "一.jpg — added"),
    ]
    expect(page.locator("#added li")).to_contain_text(lines)
    desk.assert_accessible()
    page.reload()
    expect(page.locator("#added li")).to_contain_text(lines)

    page.set_input_files("#try", project.photo(1))
    expect(page.locator("#tried")).to_contain_text("Found.The answer")
    desk.choose("#try", [("bad.jpg", b"?")], "not an image")
    expect(page.locator("#tried:visible, #added:visible")).to_have_count(0)
    desk.choose("#add", [("bad.jpg", b"?")], "Nothing was added")
    expect(page.locator("#added li")).to_contain_text(["bad.jpg — skipped: not an image"])

    (folder := tmp_path / "Shop" / "Vase").mkdir(parents=True)
    for name, data in (("1.jpg", photo(4)), ("2.jpg", photo(5)), (".DS_Store", b"?")):
        (folder / name).write_bytes(data)
    dragged = {"items": [], "files": [str(folder.parent)], "dragOperationsMask": 1}
    mouse = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 99, "y": 99, "data": dragged})
    expect(page.locator("#status p")).to_have_text("Added 2 photos.")

    desk.restart()
    expect(page.locator("#summary")).to_have_text("5 items, 6 photos")
    assert desk.look(project.photo(5))["candidates"][0]["label"] == "Vase"


def test_an_item_is_edited_placed_and_published(desk, project, tmp_path):
    page = desk.page
    desk.go("Settings")
    desk.field("Artist").check()
    desk.expect("Visitors now see")
    desk.field("Picture of the floor").set_input_files(
        {"name": "a.png", "mimeType": "", "buffer": png(Image.new("RGB", (300, 100)))}
    )
    desk.field("Name of the floor").fill("Ground")
    desk.field("Its width, metres").fill("30")
    desk.press("Add the floor plan", "The plan is in")
    expect(page.get_by_text("Ground, 30 m wide")).to_be_visible()
    desk.assert_accessible()

    desk.go("Items")
    desk.go("Work 1")
    desk.field("Title").fill("Ölgemälde")
    desk.press("Add a fact")
    desk.field("Name of the new fact").fill("Direction")
    desk.field("Its value").fill("north wing")
    desk.press("Save", "Saved “Ölgemälde”")
    desk.choose("#view [type=file]", [("side.jpg", project.photo(7).read_bytes())], "Added 1")
    page.locator("#map").click()
    desk.expect("Placed.")
    desk.assert_accessible()
    desk.field("Artist").fill("A mistake")
    desk.press("Save", "Saved")
    desk.press("Undo", "as it was")
    expect(desk.field("Artist")).to_have_value("Painter 1")
    desk.field("Description").fill("Typed, and then left")
    desk.go("All items")
    desk.expect("Saved")

    desk.restart()
    for typed, found in (("ölgem", 1), ("OLGEM north", 1), ("painter", 3), ("project", 0)):
        page.fill("#filter", typed)
        expect(titles(page)).to_have_count(found)
    expect(page.locator("#none")).to_have_text("Nothing matches “project”.")
    (best,) = desk.look(project.photo(7))["candidates"]
    assert (best["x"], best["y"]) == pytest.approx((15, 5), abs=0.3)
    shown = {"title": "Ölgemälde", "Artist": "Painter 1", "description": "Typed, and then left"}
    assert (best["label"], best["floor"], best["extra"]) == ("Ölgemälde", "Ground", shown)

    for tab, words in (("Visits", "Of 1 look"), ("Improve", "Of 3 items"), ("Publish", "Backup")):
        desk.go(tab)
        expect(page.locator("#view")).to_contain_text(words)
        desk.assert_accessible()
    zipfile.ZipFile(desk.download("Download a backup", tmp_path)).extractall(tmp_path / "restored")
    assert lookabout.open(tmp_path / "restored").items.get(2).count == 2
    assert "index.html" in zipfile.ZipFile(desk.download("Download the site", tmp_path)).namelist()


def test_the_table_goes_round_and_a_removal_is_undone(desk, project, tmp_path):
    page = desk.page
    page.get_by_text("Change many at once").click()
    expect(page.locator("#understood")).to_contain_text("latitude")
    book = openpyxl.load_workbook(table := desk.download("Download the table", tmp_path))
    header = [cell.value for cell in book.active[1]]
    book.active.cell(3, header.index("title") + 1, "Irises")
    book.save(table)
    desk.choose("#add", [(table.name, table.read_bytes())], "Changed 1 photo.")
    expect(page.locator("#added li")).to_contain_text(["read: 3 rows", "1.jpg — changed: title"])

    project.photo(1).unlink()
    desk.press("Remove: Irises", "is in the bin")
    expect(page.locator("#added")).to_be_hidden()
    desk.press("Undo", "Put back 1 photo")
    expect(titles(page)).to_have_text(["Work 2", "Irises", "Work 0"])
    desk.press("Remove: Work 0", "is in the bin")
    desk.press("Remove: Work 2", "“Work 2” is in the bin")

    desk.restart()
    expect(titles(page)).to_have_text(["Irises"])
    desk.go("Bin (2)")
    expect(page.locator("#view img").first).not_to_have_js_property("naturalWidth", 0)
    desk.assert_accessible()
    desk.press("Put back: Work 2", "Put back")
    desk.press("Empty the bin", "Deleted for good")
    assert desk.look(project.photo(2))["candidates"][0]["label"] == "Work 2"
    assert project.photo(0).exists()


def merge(desk, into):
    desk.page.get_by_text("the same thing as another").click()
    desk.field("Find the other item").fill(into)
    desk.press(f"Merge into this: {into}", f"now belong to “{into}”")


def test_a_merge_drops_what_was_typed_and_can_be_undone(desk):
    cards = desk.page.locator("#photos li strong")
    for title, into in (("Work 2", "Work 0"), ("Work 0", "Work 2")):
        desk.go(title)
        desk.field("Title").fill("Scratch")
        merge(desk, into)
        expect(cards).to_have_text([into, "Work 1"])
        desk.press("Undo", "as it was")
        expect(desk.page.locator("#view h2").first).to_have_text(title)
        desk.go("All items")
        expect(cards).to_have_text(["Work 2", "Work 1", "Work 0"])


def test_a_card_removes_only_what_it_shows(desk):
    # As another curator would, while this list is open.
    url = f"{desk.server.url}api/items/3/merge/1"
    httpx.post(url, headers=desk.server.signed, timeout=60, trust_env=False).raise_for_status()
    desk.press("Remove: Work 2", "nothing was removed")
    expect(titles(desk.page)).to_have_text(["Work 0", "Work 1"])

    desk.go("Work 0")
    desk.press("Separate: 0.jpg", "an item by itself")
    expect(desk.page.locator("#view .grid img")).to_have_count(1)
    desk.go("All items")
    expect(desk.page.locator("#photos .quiet")).to_have_text(["2.jpg", "1.jpg", "0.jpg"])


def test_a_removal_keeps_the_list_where_it_was(desk_at, project):
    rows = (f"photos/{n % 10}.jpg,Work {n}" for n in range(70))
    desk = desk_at(project.build(project.table("file,title", *rows)).folder)
    desk.press("More")
    desk.press("Remove: Work 3", "is in the bin")
    expect(titles(desk.page)).to_have_count(69)
    expect(desk.page.get_by_role("button", name="Undo")).to_be_focused()
    expect(desk.page.get_by_role("button", name="Remove: Work 2", exact=True)).to_be_in_viewport()


def test_signing_in(desk):
    page, old_link = desk.page, desk.server.operator
    desk.restart()
    assert desk.server.operator == old_link
    expect(titles(page)).to_have_count(3)

    page.evaluate("scrollTo(0, 9999)")
    desk.restart("--new-token")
    expect(page.locator("#sign-in")).to_contain_text("It may be an old one.")
    expect(page.locator("#sign-in")).to_contain_text("prints a link after “Operator:”")
    for wrong in ("пароль", old_link):
        page.fill("#token", wrong)
        with page.expect_response("**/api/collection?"):
            desk.press("Sign in")
        expect(page.locator("#token")).to_be_in_viewport()
    desk.assert_accessible()
    page.evaluate("(link) => { location.href = link }", desk.server.operator)
    expect(titles(page)).to_have_count(3)
    assert "token" not in page.url

    desk.press("Sign out")
    page.fill("#token", desk.server.operator)
    expect(page.locator("#sign-in-problem")).to_be_hidden()
    desk.press("Sign in")
    expect(titles(page)).to_have_count(3)
