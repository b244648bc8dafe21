"""The words engine: SIFT, a vocabulary tree, tf-idf and spatial verification."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import ClassVar

import numpy as np
import safetensors.numpy

from lookabout.compute.routines import routine
from lookabout.compute.signatures import sparse_row, sparse_rows, unit_rows
from lookabout.engines.evidence import LONG_CODE_BYTES, SHORT_CODE_BYTES, Check
from lookabout.engines.graph import Graph
from lookabout.engines.plain import IS_PLAIN, widened
from lookabout.engines.protocol import Files, UsualWrong, Verification
from lookabout.engines.words import definition, sift
from lookabout.engines.words.bearings import bearings
from lookabout.engines.words.options import MOST_KEYPOINTS, WordsOptions
from lookabout.engines.words.scale_space import SIDE_STEP_PX
from lookabout.engines.words.sightings import plane_by_consensus, sighting_of
from lookabout.photos import decoding, images
from lookabout.space.poses import Poses
from lookabout.space.radius import STREET_RADIUS_M, Radius
from lookabout.types import Arrays, Description, Floats, Ints, Pixels, Progress, Signatures

_MOST_AREA_PX = 180_000


class WordsTrainer:
    thumbnail_side_px = decoding.WORKING_SIDE_PX

    def __init__(self, options: WordsOptions, graph: bytes | None = None, threads: int = 1) -> None:
        self._options = options
        dense, root = options.sampling == "dense", options.descriptor == "rootsift"
        upright = options.rotation == "upright"
        self._sift = Graph(graph or sift.assemble(options.keypoints, dense, root, upright), threads)
        area_px = _MOST_AREA_PX * options.keypoints // MOST_KEYPOINTS
        self.inputs = {"": images.Sizing(area_px, SIDE_STEP_PX)}

    @property
    def extractor_id(self) -> str:
        return f"{self._sift.digest} {self.inputs[''].area_px}"

    def extract(self, pixels: Pixels) -> Arrays:
        return self.extract_part(self.inputs[""].apply(pixels))

    def extract_part(self, pixels: Pixels) -> Arrays:
        return self._sift(pixels=pixels) | {
            "size": np.hstack(pixels.shape[1::-1]).astype(np.float32)
        }

    def fit(
        self,
        features: Sequence[Arrays],
        poses: Poses,
        radius: Radius,
        views: int,
        progress: Progress,
    ) -> "WordsEngine":
        from lookabout.engines.words.vocabulary import fit_vocabulary

        # Indoors the position comes from bearings, which need every match that there is.
        is_indoors = radius.m < STREET_RADIUS_M and (poses.placed & (poses.item < 0)).any()
        code_bytes = LONG_CODE_BYTES if is_indoors else SHORT_CODE_BYTES
        graph, idf = fit_vocabulary(features, views, self._options, code_bytes, progress)
        files = {
            "extract.onnx": self._sift.serialised,
            "describe.onnx": graph,
            "idf.safetensors": safetensors.numpy.save({"idf": idf.astype(np.float16)}),
            "code-bytes": str(code_bytes).encode(),
            "options.json": json.dumps(asdict(self._options)).encode(),
        }
        return WordsEngine(files, threads=1)


class WordsEngine(WordsTrainer):
    shortlist_size = 100
    fixed_cost = 0.1
    usual_wrong: ClassVar[UsualWrong] = {
        "photo": (0.085, 0.15, 300),
        "signature": (0.025, 0.27, 300),
    }

    def __init__(self, files: Files, threads: int) -> None:
        super().__init__(stored_options(files), files["extract.onnx"], threads)
        self._quantiser = Graph(files["describe.onnx"], threads)
        self._idf = safetensors.numpy.load(files["idf.safetensors"])["idf"]
        self._files = files
        self.kernel: str = self._options.kernel
        is_geometric = self._options.verification == "ransac"
        code_bytes = int(files.get("code-bytes", LONG_CODE_BYTES))
        self.checks = (Check("features", 8 * code_bytes),) if is_geometric else ()

    def files(self) -> Files:
        return self._files

    def turn_chances(self, features: Arrays) -> Floats:
        """Each feature has a direction of its own, unless photos were said to be upright."""
        return np.array([1.0, 0, 0, 0])

    def describe(self, features: Arrays) -> Description:
        # Kernels dislike empty tensors, so a stand-in goes through with the descriptors.
        stand_in = np.zeros((1, sift.WIDTH), np.uint8)
        padded = self._quantiser(descriptors=np.concatenate([features["descriptors"], stand_in]))
        found = {name: values[:-1] for name, values in padded.items()}
        order = np.argsort(found["cells"], kind="stable")
        details = {
            "cells": found["cells"][order].astype(np.int32),
            "codes": found["codes"][order],
            "frames": features["frames"][order].astype(np.float16),
            "size": features["size"],
        }
        return Description(self._signature(found["words"], found["weights"]), details)

    def words(self, description: Description) -> Ints:
        return np.asarray(sparse_rows(description.signature).indices)

    def verify(self, query: Arrays, references: Sequence[Arrays]) -> Verification:
        if IS_PLAIN.get() and self.checks:
            return replace(_by_definition(query, references), bearings=bearings)
        from lookabout.engines.words.verification import verify  # Packets skip Numba.

        return replace(verify(query, references, self._options.verification), bearings=bearings)

    @routine
    def _signature(self, words: Ints, weights: Floats) -> Signatures:
        """MCVD equation 2. The square root keeps repeated features from drowning the rest."""
        columns, slot = np.unique(words.ravel(), return_inverse=True)
        values: Floats = np.bincount(slot, weights.ravel(), columns.size).astype(np.float64)
        if self._options.weighting == "sqrt-tf-idf":
            values = np.sqrt(values)
        if self._options.weighting != "tf":
            values = values * np.asarray(self._idf, like=columns)[columns]
        if self._options.kernel == "intersection":
            values = np.sqrt(values)
        return sparse_row(unit_rows(values.astype(np.float32)), columns, len(self._idf))


def _by_definition(query: Arrays, references: Sequence[Arrays]) -> Verification:
    ours, each = widened(query), list(map(widened, references))

    def sighting(row: int) -> Floats:
        frames, targets, _ = definition.verified_matches(ours, each[row])
        return sighting_of(frames, targets, ours["size"], each[row]["size"], plane_by_consensus)

    figures = np.concatenate([definition.compared(ours, theirs) for theirs in each])
    return replace(definition.verification_of(figures), sighting=sighting)


def stored_options(files: Files) -> WordsOptions:
    return WordsOptions(**json.loads(files["options.json"]))
