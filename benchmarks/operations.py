"""Every operation through the library, the command line and HTTP, on each index given."""

import argparse
import csv
import itertools
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from common import median_ms, packet_for, print_header, print_row, serving, timed

import lookabout
from lookabout.types import Hints

QUICK_RUNS = 9


def quick(function, *arguments, **options):
    """The median of several runs, after a first that loads what it needs."""
    return median_ms([timed(function, *arguments, **options)[1] for _ in range(1 + QUICK_RUNS)][1:])


def once(function, *arguments, **options):
    return 1000 * timed(function, *arguments, **options)[1]


def among_the_others(index, photo):
    """A table that puts it where a reference stands, so that it has neighbours to survey anew."""
    (middle,) = index.photos(after_id=index.info().photos // 2, most=1).values()
    with (table := index.folder.with_name("one.csv")).open("w", newline="") as file:
        row = (photo.resolve(), middle.lat, middle.lon, middle.label)
        csv.writer(file).writerows([("path", "lat", "lon", "label"), row])
    return table


def library(folder, photo):
    index = lookabout.open(folder)
    session = index.session()
    session.look(photo)
    yield "open", quick(lookabout.open, folder)
    yield "info", quick(index.info)
    yield "look", quick(lambda: index.session().look(photo))
    yield "look, 128 bits", quick(lambda: index.session(bits=128).look(photo))
    packet = packet_for(index, index.describe(photo), 128, Hints())
    yield "receive", quick(lambda: index.session().receive(packet))
    yield "advice", quick(session.advice)
    yield "survey", once(index.survey)
    yield "track 10 photos", once(lambda: list(index.track([photo] * 10)))
    yield "find by text", quick(index.items.find, "no such words")
    counter = itertools.count()
    yield "edit", quick(lambda: index.edit(1, description=str(next(counter))))
    table = among_the_others(index, photo)
    turns = [(once(index.add, table), once(index.remove, photo)) for _ in range(1 + QUICK_RUNS)]
    yield from zip(("add one", "remove one"), np.median(turns[1:], axis=0).tolist(), strict=True)


def command_line(folder, photo):
    for name, *arguments in (
        ("--help",),
        ("info", folder),
        ("scan", photo),
        ("locate", folder, photo),
        ("survey", folder, "--json"),
        ("export", folder, folder.with_name("downlink")),
        ("publish", folder, folder.with_name("site")),
        ("signatures", folder, folder.with_name("signatures.npz")),
        ("backup", folder, folder.with_name("backup.zip")),
        ("add", folder, photo),
        ("sync", folder, folder.with_name("one.csv"), "--dry-run"),
        ("remove", folder, photo),
    ):
        command = [sys.executable, "-m", "lookabout", name, *arguments]
        yield name, once(subprocess.run, command, check=True, capture_output=True)


def http(folder, photo):
    packet = lookabout.Client(folder.with_name("downlink")).encode(photo)
    with (
        serving(folder) as server,
        httpx.Client(
            base_url=server.url, headers=server.signed, timeout=600, trust_env=False
        ) as web,
    ):

        def call(method, path, **options):
            return web.request(method, path, **options).raise_for_status()

        visit = {
            "Lookabout-Visit": call("POST", "/api/look/packet", content=packet).json()["visit"]
        }
        yield "look/packet", quick(call, "POST", "/api/look/packet", content=packet)
        yield "look/photo", quick(call, "POST", "/api/look/photo", content=photo.read_bytes())
        for path in ("reject", "advice"):
            yield path, quick(call, "POST", f"/api/{path}", headers=visit)
        for path in (
            *("/health", "/metrics", "/api/thumbnails/1", "/api/coverage", "/api/coverage/1"),
            *("/downlink/current/codec/leaf-0-0", "/api/photos", "/api/items", "/api/items/1"),
            *("/api/about", "/api/collection", "/api/usage", "/", "/operator"),
        ):
            yield path, quick(call, "GET", path)
        for path in ("/api/survey", "/api/improvements", "/api/table"):
            yield path, once(call, "GET", path)
        yield (
            "upload one",
            once(
                call,
                "POST",
                "/api/photos",
                files={"files": ("just-uploaded.jpg", photo.read_bytes())},
            ),
        )
        (added,) = call("GET", "/api/photos?text=just-uploaded.jpg").json()
        yield "delete one", once(call, "DELETE", f"/api/photos/{added['id']}")
        yield "restore one", once(call, "POST", "/api/bin/restore", json={"ids": [added["id"]]})


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="one that is in none of the indexes")
    parser.add_argument("indexes", type=Path, nargs="+")
    options = parser.parse_args(arguments)
    columns = []
    for index in options.indexes:
        with TemporaryDirectory() as scratch:
            folder = shutil.copytree(index, Path(scratch, "index"))
            ways = {"library": library, "command": command_line, "HTTP": http}
            columns.append(
                {
                    f"{way}: {name}": ms
                    for way, run in ways.items()
                    for name, ms in run(folder, options.photo)
                }
            )
    print_header("ms", *(index.name for index in options.indexes))
    for name in dict.fromkeys(itertools.chain(*columns)):
        print_row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
