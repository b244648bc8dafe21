"""The words engine beside pycolmap's vocabulary tree: recall, build time and query time."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import pycolmap
from common import arguments, median_ms, print_header, print_row, timed
from contest import Contest
from faiss.contrib.clustering import two_level_clustering

import lookabout

VERIFIED = 100
# COLMAP leaves out a word with under five descriptors, so a larger vocabulary would hardly be used.
DESCRIPTORS_PER_WORD, MOST_WORDS = 8, 2**18
# It is also tried with this share of the words.
SMALLER = 8
KMEANS_ROUNDS, SAMPLES_PER_WORD = 10, 16
TIMED_QUERIES = 100
# Ratios are to the first, which was chosen on london's tuning half. The last is the default.
STREET_OPTIONS = ("rotation=upright,keypoints=500", "rotation=upright", "rotation=any")


class Features:
    """COLMAP's own SIFT, in its own database. On streets, upright features serve both sides."""

    def __init__(self, database_path, are_upright):
        self.database_path = database_path
        self.options = pycolmap.FeatureExtractionOptions()
        self.options.sift.upright = are_upright

    def extract(self, root, paths):
        """The ids that it gives them."""
        names = [os.path.relpath(path, root) for path in paths]
        pycolmap.extract_features(self.database_path, root, names, extraction_options=self.options)
        with pycolmap.Database.open(self.database_path) as database:
            return [database.read_image_with_name(name).image_id for name in names]

    def read(self, ids):
        with pycolmap.Database.open(self.database_path) as database:
            for number in ids:
                yield database.read_keypoints(number), database.read_descriptors(number).to_float()


def vocabulary(descriptors, words):
    """COLMAP's flat k-means would take hours, so faiss finds the words in two levels.

    They go in the rows from which COLMAP seeds its own, which then runs for no round.
    """
    values = np.concatenate([part.data for part in descriptors])
    values = values[np.random.default_rng(0).permutation(len(values))[: SAMPLES_PER_WORD * words]]
    centres, _ = two_level_clustering(
        values, int(words**0.5), words, clustering_niter=KMEANS_ROUNDS, min_points_per_centroid=1
    )
    seeds = np.empty(len(values) + words, np.int32)
    faiss.rand_perm(faiss.swig_ptr(seeds), len(seeds), faiss.ClusteringParameters().seed + 1)
    rows = np.empty((len(seeds), values.shape[1]), np.float32)
    rows[seeds] = np.concatenate([centres, values])
    tree = pycolmap.VisualIndex.create(128, 64)
    options = pycolmap.VisualIndex.BuildOptions(
        num_visual_words=words,
        num_iterations=0,
        num_rounds=1,
        num_checks=pycolmap.VisualIndex.IndexOptions().num_checks,
    )
    tree.build(options, pycolmap.FeatureDescriptorsFloat(descriptors[0].type, rows))
    return tree


def add(tree, ids, features):
    for number, (frames, descriptors) in zip(ids, features, strict=True):
        x, y, cosine, _, sine, _ = frames.T
        frames = np.column_stack([x, y, np.hypot(cosine, sine), np.arctan2(sine, cosine)])
        keypoints = pycolmap.keypoints_from_matrix(frames)
        tree.add(pycolmap.VisualIndex.IndexOptions(), number, keypoints, descriptors)
    tree.prepare()


def look(tree, extractor, path):
    """From the file to a verified ranking, which pycolmap does not hand back to Python."""
    keypoints, descriptors = extractor.extract(pycolmap.Bitmap.read(path, False))
    options = pycolmap.VisualIndex.QueryOptions(
        max_num_images=VERIFIED, num_images_after_verification=VERIFIED
    )
    tree.query(options, keypoints, descriptors.to_float(), [])


def rankings(tree, features, query_ids, tree_path):
    """By query. The pair generator would index the queries, so each gets a blank feature first."""
    frames, descriptors = next(features.read(query_ids))
    blank = pycolmap.FeatureDescriptorsFloat(descriptors.type, 0 * descriptors.data[:1])
    add(tree, query_ids, [(frames[:1], blank)] * len(query_ids))
    tree.write(tree_path)
    options = pycolmap.VocabTreePairingOptions(
        vocab_tree_path=tree_path, num_images=VERIFIED, num_images_after_verification=VERIFIED
    )
    ranked = {number: [] for number in query_ids}
    with pycolmap.Database.open(features.database_path) as database:
        for query, other in pycolmap.VocabTreePairGenerator(
            options, database, query_ids
        ).all_pairs():
            ranked[query].append(other)
    if any(other in ranked for others in ranked.values() for other in others):
        raise RuntimeError("a query took a place in COLMAP's shortlist")
    return ranked


def compare(folder, scratch):
    are_upright = all(photo.position for photo in lookabout.scan(folder / "references.csv"))
    chosen, *others = STREET_OPTIONS if are_upright else STREET_OPTIONS[-1:]
    ours = Contest(folder, scratch / "ours", "words", lookabout.WordsOptions.parse(chosen))
    features = Features(scratch / "colmap.db", are_upright)
    extractor = pycolmap.FeatureExtractor.create(features.options)
    root = os.path.commonpath([*ours.references, *ours.queries])
    ids, extract_s = timed(features.extract, root, ours.references)
    query_ids, stored = features.extract(root, ours.queries), list(features.read(ids))
    descriptors, place_of = [part for _, part in stored], {n: row for row, n in enumerate(ids)}
    most = min(sum(len(part.data) for part in descriptors) // DESCRIPTORS_PER_WORD, MOST_WORDS)

    print_header(
        f"{folder.name}, {len(query_ids)} queries",
        *("recall@1", "build, s", "ratio", "of it, the vocabulary", "query, ms", "ratio"),
    )
    timed_paths, our_times_s = ours.queries[:: -(-len(query_ids) // TIMED_QUERIES)], []
    for words in (most // SMALLER, most):
        tree, vocabulary_s = timed(vocabulary, descriptors, words)
        build_s = extract_s + vocabulary_s + timed(add, tree, ids, stored)[1]
        times_s = [
            (timed(look, tree, extractor, path)[1], timed(ours.look, path)[1])
            for path in timed_paths
        ]
        their_ms, our_ms = map(median_ms, zip(*times_s, strict=True))
        our_times_s += [our_s for _, our_s in times_s]
        ranked = rankings(tree, features, query_ids, scratch / "tree.bin").values()
        print_row(
            f"COLMAP, {words:,} words",
            ours.recall([place_of[others[0]] if others else None for others in ranked]),
            *(build_s, build_s / ours.build_s, vocabulary_s, their_ms, their_ms / our_ms),
        )
    recall = ours.recall(list(map(ours.look, ours.queries)))
    print_ours(chosen, recall, ours.build_s, our_times_s)
    for text in others:
        other = Contest(folder, scratch / text, "words", lookabout.WordsOptions.parse(text))
        answers, times_s = zip(*(timed(other.look, path) for path in other.queries), strict=True)
        print_ours(text, other.recall(answers), other.build_s, times_s)


def print_ours(options, recall, build_s, times_s):
    name = "Lookabout" if options == STREET_OPTIONS[-1] else f"Lookabout, `{options}`"
    print_row(name, recall, build_s, "", "", median_ms(times_s), "")


def main():
    options = arguments(__doc__, "covers", "london").parse_args()
    pycolmap.logging.minloglevel = 2
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            compare(options.data / name, Path(scratch))


if __name__ == "__main__":
    main()
