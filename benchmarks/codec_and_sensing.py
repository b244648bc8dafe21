"""What codec and advice cost, and how they bear boundaries and bad fixes."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import median_ms, packet_for, print_header, print_row, timed

import lookabout
from lookabout.evaluation.first_look import answer_all, method_name
from lookabout.evaluation.metrics import percent
from lookabout.evaluation.protocol import has_gps
from lookabout.evaluation.queries import QuerySet
from lookabout.papers.aqs.saliency import hold_out, view_saliency
from lookabout.phone import packet
from lookabout.phone.files import Downloads
from lookabout.phone.tree import fit_tree
from lookabout.search import downlink
from lookabout.search.inputs import checked_hints
from lookabout.search.model import CODECS
from lookabout.space import geo
from lookabout.space.tiles import earth_tile
from lookabout.types import Description, no_progress

BITS = 128
BOUNDARY_M = 50
TIMED_QUERIES = 200
WRONG_FIX_M = 400


def costs(queries):
    coding_s, look_s, advice_s, downloaded, checked = [], [], [], [], []
    with queries.index.reading() as snapshot:
        model, views = snapshot.model, snapshot.views
        files = {name: model.decoder.file(name, views) for name in model.decoder.names(views)}
        references, radius = views.everything(), snapshot.revision.space.radius

    def note_details(view_ids):
        with queries.index.reading() as snapshot:
            checked.append(sum(len(downlink.file(snapshot, f"details/{n}")) for n in view_ids))
        return np.zeros(len(view_ids))

    for query in queries.queries[:: len(queries.queries) // TIMED_QUERIES + 1]:
        description, hints = queries.description(query), checked_hints(query.fix)
        packet_for(queries.index, description, BITS, hints)  # Fetches the channel files.
        data, encode_s = timed(packet_for, queries.index, description, BITS, hints)
        payload = packet.unpack(data, model.card.fingerprint).payload
        with queries.index.reading() as snapshot:
            coding_s.append(encode_s + timed(model.decoder.decode, payload, snapshot.views)[1])
        session = queries.index.session()
        look_s.append(timed(session.look, description)[1])
        advice_s.append(timed(session.reject)[1])
        fetched = []
        encoder = CODECS[model.card.codec].encoder(
            Downloads(lambda name, to=fetched: to.append(name) or files[name])
        )
        encoder.encode(description.signature, hints, BITS // 8, note_details)
        downloaded.append(sum(len(files[name]) for name in fetched if "-" in name))
    leaves = len(list(model.tree.leaves()))
    describe_ms = median_ms(queries.describe_times_s)
    print_row("describing, ms", describe_ms)
    print_row("encoding and decoding, ms", f"{median_ms(coding_s):.2f}")
    print_row("a whole look, ms", describe_ms + median_ms(look_s))
    print_row("rejection and advice, ms", f"{median_ms(advice_s):.2f}")
    print_row("fitting the codec, s", timed(fit_tree, references.signatures, leaves)[1])
    print_row(
        "saliency, s",
        timed(
            lambda: view_saliency(
                hold_out(references, np.arange(len(references.poses)), radius, 4096)
            )
        )[1],
    )
    print_row(
        "largest channel file, KB", max(len(f) for name, f in files.items() if "-" in name) / 1e3
    )
    print_row("channel files for a first look, KB", float(np.mean(downloaded)) / 1e3)
    print_row("details for a look, KB", float(np.mean(checked)) / 1e3)
    info = queries.index.info()
    view_bytes = (info.size_bytes - sum(map(len, model.files.values()))) / info.views
    print_row("on disk for each view, KB", view_bytes / 1e3)
    print_row("encoder, MB", sum(map(len, model.engine.files().values())) / 1e6)


def boundaries(queries):
    """What a packet loses against the whole signature, near boundaries and away from them."""
    ring = BOUNDARY_M * 1j ** np.arange(4)
    outcomes = []
    for query in (query for query in queries.queries if query.correct_ids):
        signature = queries.description(query).signature
        around = geo.moved(query.photo.lat, query.photo.lon, ring.real, ring.imag)
        sessions = (queries.index.session(query.fix, 122, bits) for bits in (None, BITS))
        hits = [
            query.is_answered_by(session.look(Description(signature, {}))) for session in sessions
        ]
        outcomes.append([len(set(earth_tile(around))) > 1, *hits])
    near, whole, coded = np.array(outcomes).T
    for name, kept in ((f"within {BOUNDARY_M} m of a boundary", near), ("elsewhere", ~near)):
        recalls = f"{100 * whole[kept].mean():.1f} / {100 * coded[kept].mean():.1f} of {kept.sum()}"
        print_row(f"recall@1 {name}: signature / packet", recalls)


def wrong_fixes(queries):
    moves_m = WRONG_FIX_M * np.exp(
        2j * np.pi * np.random.default_rng(0).random(len(queries.queries))
    )
    true_queries = queries.queries
    queries.queries = [
        replace(query, fix=tuple(geo.moved(*query.photo.position, move.real, move.imag)))
        for query, move in zip(true_queries, moves_m, strict=True)
    ]
    for bits in (None, BITS):
        alone, misled = (answer_all(queries, bits, gps, no_progress)[0] for gps in (False, True))
        was_found, is_found = (
            np.array(
                [
                    a.found and q.is_answered_by(a)
                    for q, a in zip(true_queries, answers, strict=True)
                ]
            )
            for answers in (alone, misled)
        )
        is_wrong = np.array([answer.found for answer in misled]) & ~is_found
        name = f"a fix {WRONG_FIX_M} m off, {method_name(bits)}: still found / found and wrong"
        print_row(name, f"{percent(is_found[was_found])} / {percent(is_wrong)}")
    queries.queries = true_queries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", type=Path)
    options = parser.parse_args()
    queries = QuerySet(lookabout.open(options.index), options.queries, no_progress)
    print_header("measure", options.queries.parent.name)
    costs(queries)
    if has_gps(queries):
        boundaries(queries)
        wrong_fixes(queries)


if __name__ == "__main__":
    main()
