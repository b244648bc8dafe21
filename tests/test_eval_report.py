import json
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from phones import accessibility_faults, on_phone
from PIL import Image
from typer.testing import CliRunner

import lookabout
from lookabout.cli.app import app
from lookabout.evaluation import failures, report
from lookabout.evaluation.first_look import FirstLook, measure_looks
from lookabout.evaluation.outcomes import judge
from lookabout.evaluation.queries import Query, QuerySet
from lookabout.evaluation.tables import tabulate
from lookabout.reports.page import Section, write_page
from lookabout.types import Answer, Photo, no_progress

# Each number, with its unit or its interval, that lies on more than one line.
BROKEN_NUMBERS = r"""() => [...document.querySelectorAll("td, th, p, span")]
  .flatMap((element) => [...element.childNodes].filter((node) => node.data))
  .flatMap((node) => [...node.data.matchAll(/(?<![\w-])\d[\d.,]*( \(\d+-\d+\)| bits| m\b)?/g)]
    .filter((found) => {
      const range = new Range();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
    }).map((found) => found[0]))"""


def evaluate(*arguments):
    result = CliRunner().invoke(app, ["eval", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def sections_of(path):
    parts = re.sub(r"</?span[^>]*>", "", path.read_text()).split("<h2>")[1:]
    return dict(part.split("</h2>") for part in parts)


@pytest.fixture(scope="module")
def mixed(gallery, shops, town, tmp_path_factory):
    """Two right, one mislabelled, two that the gallery lacks, and one file that is no photo."""
    folder, rows = tmp_path_factory.mktemp("mixed"), ["path,label", "gone.jpg,x"]
    cases = {"a": (0, 0), "b": (1, 1), "<i>mistaken": (2, 3), "new1": (7, 7), "new2": (8, 8)}
    for name, (shown, labelled) in cases.items():
        shutil.copy(next(shops.rglob(f"{town[shown].name}.jpg")), folder / f"{name}.jpg")
        rows.append(f"{name}.jpg,{town[labelled].name}")
    (folder / "q.csv").write_text("\n".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_PACKET_BITS", (32, 128))
        patch.setattr(report, "FEW_QUERIES", 5)
        printed = evaluate(gallery / "index", folder / "q.csv", "--report", folder / "r.html")
    return SimpleNamespace(printed=printed, page=folder / "r.html", table=folder / "q.csv")


@pytest.mark.parametrize(
    ("correct", "first", "found", "outcome", "is_failure"),
    [
        ({1}, [1], True, "right and found", False),
        ({1}, [1], False, "right, but not sure enough", True),
        ({1}, [2, 1], True, "wrong, but found", True),
        ({1}, [2], False, "wrong, and not found", True),
        ({1}, [], False, "no answer at all", True),
        ((), [2], False, "not in the collection, and rightly not found", False),
        ((), [], False, "not in the collection, and rightly not found", False),
        ((), [2], True, "not in the collection, but found", True),
    ],
)
def test_each_answer_has_one_outcome(correct, first, found, outcome, is_failure):
    answer = Answer(found, 0.5, tuple(SimpleNamespace(photo_id=n) for n in first), None)
    judged = judge(Query(Photo("a.jpg"), None, None, frozenset(correct)), answer).outcome
    assert (judged.value, judged.is_failure) == (outcome, is_failure)


def test_the_terminal_and_the_page_open_with_a_plain_summary(mixed):
    (title, summary), *_ = sections_of(mixed.page).items()
    assert title == "Summary"
    assert mixed.printed.startswith("Tried 5 test photos on a collection of 6 photos.")
    for text in (mixed.printed, summary):
        assert "1 other file could not be used" in text
        for way in ("whole photos", "packets of 128 bits"):
            assert (
                f"With {way}: 2 of 3 right and found (67%); 1 found as something else. "
                "Of the 2 not in the collection: 2 rightly not found."
            ) in text


def test_only_real_failures_are_shown_for_both_methods(mixed, town):
    for way in ("whole photos", "packets of 128 bits"):
        shown = sections_of(mixed.page)[f"Failures with {way}"]
        assert "1 of 5 test photos failed" in shown
        assert re.findall("<b>(.*?)</b>", shown) == ["&lt;i&gt;mistaken.jpg: wrong, but found"]
        assert f"Expected {town[3].name}. Answered {town[2].name}" in shown
        assert shown.count("<img") == 3


def test_terms_are_explained_and_only_those_in_use(mixed):
    explained = set(re.findall("<dt>(.*?):</dt>", mixed.page.read_text()))
    assert {"found", "packet", "recall@1", "interval", "@5", "mAP", "ms"} <= explained
    assert not {"GPS", "@10", "error m", "oracle"} & explained
    assert "25 m" not in mixed.printed


def test_failures_beyond_those_shown_are_counted_and_named(mixed, gallery):
    queries = QuerySet(lookabout.open(gallery / "index"), mixed.table, no_progress)
    row = measure_looks(queries, None, False, no_progress)
    section = failures.failures_section(queries, replace(row, verdicts=row.verdicts * 20))
    assert "20 of 100 test photos failed. 18 are shown" in section.text
    ((_, _, named),) = section.folded
    assert (len(section.figures), [name for name, _ in named]) == (18, ["<i>mistaken.jpg"] * 2)


def test_one_photo_gets_no_empty_plots_and_json_keeps_its_fields(project, tmp_path):
    index = project.build(project.photo(0))
    printed = evaluate(index.folder, project.photo(0), "--json", "--report", tmp_path / "r.html")
    assert list(json.loads(printed.splitlines()[0])) == [
        *("method", "gps", "queries", "radius_m", "recall_at_1", "recall_at_1_interval"),
        *("recall_at_5", "recall_at_10", "mean_average_precision", "median_error_m"),
        *("mean_bytes", "median_latency_ms", "found_correct", "correct_found"),
    ]
    page = (tmp_path / "r.html").read_text()
    assert "a best guess cannot be wrong" in page
    for meaningless in ('class="plot"', "@5", "(100-100)"):
        assert meaningless not in page


def test_queries_that_name_no_floor_are_told_that_it_matters(project):
    index = project.build(project.table("file,x,y,floor", "photos/0.jpg,0,9,G"))
    with pytest.raises(lookabout.LookaboutError, match="on the same floor"):
        QuerySet(index, project.table("file,x,y", "photos/0.jpg,0,9"), no_progress)


def test_wrong_finds_are_tabulated_when_nothing_is_right():
    row = FirstLook("whole photo", False, 1, 25, 0, (0, 0), 0, 0, 0, None, found_correct=0.0)
    assert list(tabulate([row], 6))[1][1:] == (
        ["method", "found that are right"],
        [["whole photo", 0]],
    )


def test_places_that_the_collection_lacks_are_not_graded(project, town, tmp_path):
    rows = {}
    for square in town[:2]:
        Image.fromarray(square.panorama(0, 0)).reduce(4).save(tmp_path / f"{square.number}.jpg")
        rows[square.number] = f"{tmp_path}/{square.number}.jpg,{square.number},5,0,yes"
    header = "path,lat,lon,heading,panorama"
    index = project.build(project.table(header, rows[0]))
    queries = QuerySet(index, project.table(header, *rows.values()), no_progress)
    (section,) = report._predictions(queries, no_progress)
    assert sum(sum(row[1:]) for row in section.tables[-1][2]) == 1


def test_a_phone_shows_every_number_whole(browser, mixed, tmp_path):
    rows = [["128 bits + GPS", "100.0 (92-100)", *[1234.5] * 6]]
    wide = Section("Wide", tables=[("Title", list("abcdefgh"), rows)])
    write_page(tmp_path / "wide.html", "page.html", title="Wide", sections=[wide])
    for path in (tmp_path / "wide.html", mixed.page):
        with on_phone(browser, path.as_uri(), size=(360, 740)) as (page, _):
            assert page.evaluate(BROKEN_NUMBERS) == []
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            if path == mixed.page:
                assert accessibility_faults(page) == []
                shrunk = "(plot) => plot.width / plot.naturalWidth"
                assert page.locator(".plot").last.evaluate(shrunk) > 0.9
