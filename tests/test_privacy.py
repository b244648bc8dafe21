"""What visitors are shown, and what an export leaves behind."""

import httpx
import pytest

import lookabout
from lookabout.photos.columns import is_public


@pytest.mark.parametrize(
    "column",
    [
        "Title",
        "description",
        "LINK",
        "audio",
        "title_fr",
        "Title (de)",
        "audio-pt-BR",
        "title:zh-Hans",
    ],
)
def test_some_columns_are_public_by_their_name(column):
    assert is_public(column, ())


@pytest.mark.parametrize(
    "column",
    [
        "valuation",
        "Directory",
        "title_old",
        "link_id",
        "linked",
        "subtitle",
        "description private",
        "title_xx",
    ],
)
def test_all_others_are_private(column):
    assert not is_public(column, ())


def test_visitors_get_the_public_columns_and_the_operator_all(served, project):
    facts = {
        "Title": "Irises",
        "title_fr": "Iris",
        "Artist": "Gogh",
        "Year": "1889",
        "valuation": "9",
    }
    table = project.table(f"file,{','.join(facts)}", f"photos/0.jpg,{','.join(facts.values())}")
    index, photo = project.build(table, public=["artist"]), project.photo(0).read_bytes()
    assert index.session().look(photo).candidates[0].extra == facts
    with (
        served("serve", index.folder, "--public", "YEAR") as server,
        httpx.Client(base_url=server.url, trust_env=False) as http,
    ):

        def shown(**options):
            return list(
                http.post("/api/look/photo", content=photo, **options).json()["candidates"][0][
                    "extra"
                ]
            )

        assert "Shown to visitors: Title, title_fr, Artist, Year\n" in server.printed
        assert "Kept back (--public shows one): valuation\n" in server.printed
        assert shown() == shown(headers={"Authorization": "Bearer no"}) == list(facts)[:4]
        assert shown(headers=server.signed) == list(facts)
        assert http.get("/api/photos", headers=server.signed).json()[0]["extra"] == facts
        index.set_public(private="Artist, year")
        assert shown() == list(facts)[:2]


def test_an_export_deletes_its_old_files_and_no_others(project, tmp_path):
    rows = [f"photos/{n}.jpg,4{n},-30,room {n}" for n in range(3)]
    index = project.build(project.table("file,lat,lon,category", *rows))
    used, fresh = tmp_path / "used", tmp_path / "fresh"

    def files(folder):
        return {
            p.relative_to(folder).as_posix(): p.read_bytes()
            for p in folder.rglob("*")
            if p.is_file()
        }

    index.export(used)
    own = {"index.html": b"mine", "codec/notes.txt": b"mine", "engine/README": b"mine"}
    for name, data in own.items():
        (used / name).write_bytes(data)
    for change in (lambda: index.remove(1), lambda: index.refit(engine="words", codec="mcvd")):
        change()
        index.export(used)
        index.export(fresh := fresh.with_name(f"{fresh.name}+"))
        assert files(used) == files(fresh) | own
    assert lookabout.Client(used).encode(project.photo(1))
