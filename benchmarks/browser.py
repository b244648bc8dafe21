"""Packets made by the phone page's encoder in Chromium, beside Python's, on real queries."""

import argparse
import base64
import io
import shutil
from pathlib import Path

import numpy as np
from common import median_ms, print_header, print_row, serving, timed
from PIL import Image
from playwright.sync_api import sync_playwright

import lookabout
from lookabout.evaluation.queries import GPS_ACCURACY_M, QuerySet
from lookabout.types import no_progress

ENCODE = """async ([file, fix]) => {
  const { Encoder } = await import("./encoder/client.js");
  const { pictureOf } = await import("./camera.js");
  await (window.encoder ??= new Encoder()).load();
  const canvas = await pictureOf(new Blob([Uint8Array.from(atob(file), (c) => c.charCodeAt(0))]));
  const started = performance.now();
  const { packet } = await encoder.encode(canvas, { fix });
  return [[...packet], performance.now() - started];
}"""


def file_of(queries, query):
    if query.yaw_deg is None:
        return Path(query.photo.path).read_bytes()
    file = io.BytesIO()
    Image.fromarray(queries.pixels(query)).save(file, "PNG")
    return file.getvalue()


def compare(folder, source, count):
    index = lookabout.Index(folder, threads=1)
    queries = QuerySet(index, source, no_progress, most_photos=count)
    chosen = [query for query in queries.queries if query.correct_ids]
    hits, browser_s, native_s = [], [], []
    with serving(folder) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.url)
        for number, query in enumerate(chosen):
            file, near = file_of(queries, query), query.fix if number % 2 else None
            fix = near and {"lat": near[0], "lon": near[1], "accuracy_m": GPS_ACCURACY_M}
            packet, ms = page.evaluate(ENCODE, [base64.b64encode(file).decode(), fix])
            description, seconds = timed(index.describe, file)
            answers = (
                index.session(near, GPS_ACCURACY_M, 128).look(description),
                index.session().receive(bytes(packet)),
            )
            hits.append(list(map(query.is_answered_by, answers)))
            browser_s.append(ms / 1000)
            native_s.append(seconds)
    print_row(
        f"{source.parent.name}, {index.info().engine} ({len(chosen)})",
        *(100 * np.mean(hits, axis=0)),
        *(median_ms(native_s), median_ms(browser_s), median_ms(browser_s) / median_ms(native_s)),
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="+", metavar="INDEX QUERIES")
    parser.add_argument("--photos", type=int, default=150)
    options = parser.parse_args(arguments)
    print_header(
        "set (queries)", "recall@1, Python", "browser", "native, ms", "browser, ms", "ratio"
    )
    for folder, source in zip(options.pairs[::2], options.pairs[1::2], strict=True):
        compare(folder, source, options.photos)


if __name__ == "__main__":
    main()
