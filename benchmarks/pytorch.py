"""The default engine beside DINOv2 with VLAD in PyTorch: recall, build and query."""

from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import torch
import transformers
from common import arguments, median_ms, print_header, print_row, timed
from PIL import Image
from torch.nn.functional import normalize, one_hot

import lookabout
from lookabout.engines.learned.dinov2 import REPOSITORY
from lookabout.evaluation.queries import QuerySet
from lookabout.types import no_progress

CLUSTERS, CLUSTERED_PHOTOS = 32, 300
BATCH_PHOTOS = 8
# The two take turns, so that a change in the machine's load falls on both.
TURN_PHOTOS = 20


class Peer:
    """AnyLoc's recipe: last-layer patch tokens at 224 pixels in fp32, VLAD, and exact search."""

    def __init__(self, paths):
        self.processor = transformers.AutoImageProcessor.from_pretrained(REPOSITORY)
        self.network = transformers.AutoModel.from_pretrained(
            REPOSITORY, dtype=torch.float32
        ).eval()
        batches = [paths[at : at + BATCH_PHOTOS] for at in range(0, len(paths), BATCH_PHOTOS)]
        tokens = [self.tokens(batch) for batch in batches]
        sample = torch.cat(tokens[:: max(len(paths) // CLUSTERED_PHOTOS, 1)]).flatten(0, 1)
        kmeans = faiss.Kmeans(sample.shape[1], CLUSTERS, niter=15, spherical=True)
        kmeans.train(sample.numpy())
        self.centres = torch.from_numpy(kmeans.centroids)
        self.vlads = torch.cat(list(map(self.vlad, tokens)))

    @torch.inference_mode()
    def tokens(self, paths):
        inputs = self.processor([Image.open(p).convert("RGB") for p in paths], return_tensors="pt")
        return normalize(self.network(**inputs).last_hidden_state[:, 1:], dim=2)

    def vlad(self, tokens):
        member = one_hot((tokens @ self.centres.T).argmax(2), CLUSTERS).float().mT
        residuals = member @ tokens - member.sum(2, keepdim=True) * self.centres
        return normalize(normalize(residuals, dim=2).flatten(1))

    def look(self, path):
        return int((self.vlads @ self.vlad(self.tokens([path]))[0]).argmax())


def compare(folder, scratch, most_photos):
    index, our_build_s = timed(lookabout.build, folder / "references.csv", scratch / "index")
    peer, their_build_s = timed(Peer, [photo.path for photo in index.photos().values()])
    queries = QuerySet(index, folder / "queries.csv", no_progress, most_photos=most_photos)
    chosen = [query for query in queries.queries if query.correct_ids]
    looks = {
        "theirs": lambda path: queries.references.photo[peer.look(path)],
        "ours": lambda path: index.session().look(path).candidates[0].photo_id,
    }
    hits, seconds = {name: [] for name in looks}, {name: [] for name in looks}
    for start in range(0, len(chosen), TURN_PHOTOS):
        for name, look in looks.items():
            for query in chosen[start : start + TURN_PHOTOS]:
                photo_id, took_s = timed(look, query.photo.path)
                hits[name].append(photo_id in query.correct_ids)
                seconds[name].append(took_s)
    print_header(f"{folder.name}, {len(chosen)} queries", "PyTorch", "Lookabout", "ratio")
    print_row("recall@1", *(100 * np.mean(hits[name]) for name in looks), "")
    for name, theirs, ours in (
        ("build, s", their_build_s, our_build_s),
        ("photo to answer, ms", *map(median_ms, seconds.values())),
    ):
        print_row(name, theirs, ours, f"{theirs / ours:.2f}")


def main(given=None):
    parser = arguments(__doc__, "london")
    parser.add_argument("--photos", type=int, help="use this many queries, evenly spread")
    options = parser.parse_args(given)
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            compare(options.data / name, Path(scratch), options.photos)


if __name__ == "__main__":
    main()
