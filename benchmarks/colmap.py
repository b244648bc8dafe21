"""The words engine beside pycolmap's vocabulary tree: recall, build time and query time."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycolmap
from common import arguments, median_ms, print_header, print_row, timed

import lookabout
from lookabout.evaluation.queries import QuerySet
from lookabout.types import no_progress

VERIFIED = 100
# COLMAP's vocabulary is kept small and briefly trained, which favours its build time.
TRAINING_DESCRIPTORS = 300_000
KMEANS_ITERATIONS = 10
TIMED_QUERIES = 60


class Colmap:
    def __init__(self, scratch, paths):
        self.database_path, self.tree_path = scratch / "colmap.db", scratch / "tree.bin"
        self.reference_ids = self.extract(paths)
        with pycolmap.Database.open(self.database_path) as database:
            descriptors = [database.read_descriptors(n).to_float() for n in self.reference_ids]
            keypoints = [database.read_keypoints(n) for n in self.reference_ids]
        stacked = np.concatenate([part.data for part in descriptors])
        sample = np.random.default_rng(0).permutation(len(stacked))[:TRAINING_DESCRIPTORS]
        self.tree = pycolmap.VisualIndex.create(128, 64)
        options = pycolmap.VisualIndex.BuildOptions(
            num_visual_words=16384 if len(paths) > 1000 else 8192,
            num_iterations=KMEANS_ITERATIONS,
            num_rounds=1,
        )
        self.tree.build(
            options, pycolmap.FeatureDescriptorsFloat(descriptors[0].type, stacked[sample])
        )
        for number, frames, part in zip(self.reference_ids, keypoints, descriptors, strict=True):
            x, y, cosine, _, sine, _ = frames.T
            frames = np.column_stack([x, y, np.hypot(cosine, sine), np.arctan2(sine, cosine)])
            frames = pycolmap.keypoints_from_matrix(frames)
            self.tree.add(pycolmap.VisualIndex.IndexOptions(), number, frames, part)
        self.tree.prepare()
        self.tree.write(self.tree_path)
        self.extractor = pycolmap.FeatureExtractor.create()

    def extract(self, paths):
        root = os.path.commonpath([os.path.dirname(path) for path in paths])
        names = [os.path.relpath(path, root) for path in paths]
        pycolmap.extract_features(self.database_path, root, names)
        with pycolmap.Database.open(self.database_path) as database:
            return [database.read_image_with_name(name).image_id for name in names]

    def query(self, path):
        """From pixels to a verified ranking, which pycolmap does not hand back to Python."""
        keypoints, descriptors = self.extractor.extract(pycolmap.Bitmap.read(path, False))
        options = pycolmap.VisualIndex.QueryOptions(
            max_num_images=VERIFIED, num_images_after_verification=VERIFIED
        )
        self.tree.query(options, keypoints, descriptors.to_float(), [])

    def first_candidates(self, paths):
        """The best reference of each query, by its place among the references.

        The pair generator indexes the queries too, so they are passed over in its ranking.
        """
        query_ids = self.extract(paths)
        options = pycolmap.VocabTreePairingOptions(
            vocab_tree_path=self.tree_path,
            num_images=VERIFIED,
            num_images_after_verification=VERIFIED,
        )
        places = {number: place for place, number in enumerate(self.reference_ids)}
        best = {}
        with pycolmap.Database.open(self.database_path) as database:
            for query, other in pycolmap.VocabTreePairGenerator(
                options, database, query_ids
            ).all_pairs():
                if other in places:
                    best.setdefault(query, places[other])
        return [best.get(number) for number in query_ids]


def compare(folder, scratch, every):
    index, our_build_s = timed(
        lookabout.build, folder / "references.csv", scratch / "ours", "words"
    )
    photos = index.photos()
    colmap, their_build_s = timed(Colmap, scratch, [photo.path for photo in photos.values()])
    queries = QuerySet(index, folder / "queries.csv", no_progress)
    chosen = [query for query in queries.queries if query.correct_ids][::every]
    paths = [query.photo.path for query in chosen]

    our_s, their_s = [], []
    for path in paths[:: max(len(paths) // TIMED_QUERIES, 1)]:
        our_s.append(timed(index.session().look, path)[1])
        their_s.append(timed(colmap.query, path)[1])
    ours = [q.is_answered_by(index.session().look(queries.description(q))) for q in chosen]
    theirs = [
        place is not None and queries.references.photo[place] in query.correct_ids
        for query, place in zip(chosen, colmap.first_candidates(paths), strict=True)
    ]
    print_row(
        *(f"{folder.name} ({len(chosen)})", 100 * np.mean(theirs), 100 * np.mean(ours)),
        *(their_build_s, our_build_s, their_build_s / our_build_s),
        *(median_ms(their_s), median_ms(our_s), median_ms(their_s) / median_ms(our_s)),
    )


def main():
    parser = arguments(__doc__, "covers", "ukbench", "london")
    parser.add_argument("--every", type=int, default=1, help="use every n-th query")
    options = parser.parse_args()
    pycolmap.logging.minloglevel = 2
    print_header(
        *("set (queries)", "COLMAP recall@1", "ours", "COLMAP build, s", "ours", "ratio"),
        *("COLMAP query, ms", "ours", "ratio"),
    )
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            compare(options.data / name, Path(scratch), options.every)


if __name__ == "__main__":
    main()
