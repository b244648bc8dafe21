"""The default engine beside DINOv2 in PyTorch, with VLAD, whitening and reranking."""

from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import torch
import transformers
from common import arguments, median_ms, print_header, print_row, timed
from contest import Contest
from PIL import Image
from torch.nn.functional import normalize, one_hot

from lookabout.engines import hub
from lookabout.engines.learned.dinov2 import BACKBONES
from lookabout.engines.learned.engine import LearnedEngine

# The whole picture, on as many patches as we choose from.
SIZE = (252, 196)
CLUSTERS, CLUSTERED_PHOTOS = 64, 300
# Widths, and powers of the variances. Every setting was chosen on london's tuning half.
SIGNATURE_WHITENING, TOKEN_WHITENING = (2048, -0.25), (256, -0.25)
SIGNATURE_WEIGHT = 2  # beside the patches' score, each in its own spread over the shortlist
BATCH_PHOTOS = 8
# The two take turns, so that a change in the machine's load falls on both.
TURN_PHOTOS = 20


def whitening(rows, width, power):
    """A function from vectors to their scaled principal components, of length 1."""
    mean = rows.mean(0)
    rows, width = rows - mean, min(width, len(rows) - 1)
    is_wide = len(rows) < rows.shape[1]  # Then the smaller matrix is that of inner products.
    variances, directions = torch.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    variances, directions = variances[-width:], directions[:, -width:]
    matrix = (rows.T @ directions / variances.sqrt() if is_wide else directions) * variances**power
    return lambda vectors: normalize((vectors - mean) @ matrix, dim=-1)


class Peer:
    """AnyLoc's VLAD of fp32 tokens. The best are reranked by mutual patches, as in SelaVPR."""

    @torch.inference_mode()
    def __init__(self, paths):
        torch.manual_seed(0)
        repository = BACKBONES["standard"].repository
        self.network = transformers.AutoModel.from_pretrained(repository, dtype=torch.float32)
        batches = [paths[at : at + BATCH_PHOTOS] for at in range(0, len(paths), BATCH_PHOTOS)]
        tokens = list(map(self.tokens, batches))
        sample = torch.cat(tokens)[:: max(len(paths) // CLUSTERED_PHOTOS, 1)].flatten(0, 1)
        kmeans = faiss.Kmeans(sample.shape[1], CLUSTERS, niter=15, spherical=True)
        kmeans.train(sample.numpy())
        self.centres = torch.from_numpy(kmeans.centroids)
        vlads = torch.cat(list(map(self.vlad, tokens)))
        self.as_signatures = whitening(vlads, *SIGNATURE_WHITENING)
        self.as_patches = whitening(sample, *TOKEN_WHITENING)
        self.signatures = self.as_signatures(vlads)
        self.patches = torch.cat(list(map(self.as_patches, tokens)))

    def tokens(self, paths):
        pictures = (Image.open(p).convert("RGB").resize(SIZE, Image.BICUBIC) for p in paths)
        pixels = (np.stack(list(pictures)) - hub.PIXEL_MEAN) / hub.PIXEL_STD
        outputs = self.network(torch.from_numpy(pixels).float().permute(0, 3, 1, 2))
        return normalize(outputs.last_hidden_state[:, 1:], dim=2)

    def vlad(self, tokens):
        member = one_hot((tokens @ self.centres.T).argmax(2), CLUSTERS).float().mT
        residuals = member @ tokens - member.sum(2, keepdim=True) * self.centres
        return normalize(normalize(residuals, dim=2).flatten(1))

    @torch.inference_mode()
    def shortlist(self, path):
        tokens = self.tokens([path])
        scores = self.signatures @ self.as_signatures(self.vlad(tokens))[0]
        return tokens[0], *scores.topk(min(LearnedEngine.shortlist_size, len(scores)))

    @torch.inference_mode()
    def reranked(self, tokens, scores, best):
        cosines = self.patches[best] @ self.as_patches(tokens).T
        forward, backward = cosines.amax(1), cosines.amax(2)
        # A mutual match is the best of both its column and its row.
        is_mutual = (cosines == backward[..., None]) & (cosines == forward[:, None])
        mutual = (forward * is_mutual.any(1)).sum(1)
        return int(
            best[(mutual / mutual.std() + SIGNATURE_WEIGHT * scores / scores.std()).argmax()]
        )


def compare(folder, scratch):
    ours = Contest(folder, scratch / "index")
    peer, their_build_s = timed(Peer, ours.references)
    plain, reranked, own = [], [], []
    for start in range(0, len(ours.queries), TURN_PHOTOS):
        paths = ours.queries[start : start + TURN_PHOTOS]
        for path in paths:
            (tokens, scores, best), search_s = timed(peer.shortlist, path)
            first, reranking_s = timed(peer.reranked, tokens, scores, best)
            plain.append((int(best[0]), search_s))
            reranked.append((first, search_s + reranking_s))
        own += [timed(ours.look, path) for path in paths]

    def figures(looks, build_s):
        answers, times_s = zip(*looks, strict=True)
        return ours.recall(answers), build_s, median_ms(times_s), 1000 * float(np.mean(times_s))

    print_header(
        f"{folder.name}, {len(ours.queries)} queries",
        *("recall@1", "build, s", "ratio", "photo to answer, median ms", "ratio", "mean", "ratio"),
    )
    our_recall, *our_times = figures(own, ours.build_s)
    for name, looks in (("PyTorch", reranked), ("PyTorch, not reranked", plain)):
        recall, *times = figures(looks, their_build_s)
        pairs = zip(times, our_times, strict=True)
        print_row(name, recall, *(cell for a, b in pairs for cell in (a, f"{a / b:.2f}")))
    print_row("Lookabout", our_recall, *(cell for time in our_times for cell in (time, "")))


def main():
    options = arguments(__doc__, "london").parse_args()
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            compare(options.data / name, Path(scratch))


if __name__ == "__main__":
    main()
