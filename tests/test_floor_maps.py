"""Maps and floor plans as Chromium draws them, in the server's pages and in reports."""

import shutil
from pathlib import Path

import pytest
from phones import choose, on_phone, show_even_a_guess
from PIL import Image
from playwright.sync_api import expect

import lookabout
from lookabout.cli import answer_files
from lookabout.types import Answer, Candidate, Position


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
            choose(page, Image.open(project.photo(2)))
            show_even_a_guess(page)
            expect(page.locator("#result")).to_contain_text("9.0 m, 8.0 m on the planFloor: <b>1")
            assert_picture(page)
            expect(page.locator("#position-setting")).to_have_attribute("hidden", "")
        for url in (server.operator, (tmp_path / "survey.html").as_uri()):
            with on_phone(browser, url) as (page, _):
                if url == server.operator:
                    page.get_by_role("link", name="Improve").tap()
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


def test_a_walk_is_drawn_on_the_earth_though_its_table_has_x_and_y(browser, gallery, tmp_path):
    facts = {"x": "500000", "y": "5000000"}
    best = Candidate(50, 1, None, None, "a.jpg", 1, 1, 1, facts)
    answer = Answer(True, 1, (best,), None, position=Position(50, 1, None, None, None, None, 9))
    rows = [answer_files.row_of_walk("b.jpg", answer, None)]
    answer_files.write_rows(tmp_path / "walk.html", rows, lookabout.open(gallery / "index"))
    with browser.new_page() as page:
        page.goto((tmp_path / "walk.html").as_uri())
        expect(page.locator("#map canvas")).to_be_visible()
        assert page.get_by_label("Show streets").is_visible()
