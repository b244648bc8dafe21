"""What build, add, remove and refit do to the tables, once their photos are described."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict

import numpy as np
from scipy.sparse import issparse

from lookabout.building import lists
from lookabout.building.intake import DescribedPhoto, yaws_of
from lookabout.building.saliency import update_saliency
from lookabout.compute.names import in_folder
from lookabout.engines.protocol import Engine
from lookabout.phone import anchors
from lookabout.phone.tree import SAMPLES_PER_LEAF, Tree, fit_tree
from lookabout.search import model
from lookabout.search.calibration import Calibration
from lookabout.search.model import Choices, ModelCard
from lookabout.search.retrieval import Memory, StoredViews
from lookabout.search.snapshot import Revision, Snapshot
from lookabout.space.poses import NO_POSES, Poses, References
from lookabout.store.records import Layout
from lookabout.store.tables import Tables
from lookabout.types import Ints, Progress

_SIZED_VIEWS = 256
_FEWEST_TREE_SAMPLES = 20_000


def fill(
    tables: Tables,
    photos: Iterable[DescribedPhoto],
    engine: Engine,
    choices: Choices,
    progress: Progress,
    photo_ids: Mapping[str, int] | None = None,
) -> None:
    """Describe a whole index under a new model. A refit gives the ids, by absolute path."""
    view_ids = _store(tables, photos, photo_ids, is_new_model=True)
    shuffled = np.random.default_rng(0).permutation(view_ids)
    per_leaf = anchors.views_per_file(tables.references(shuffled[:_SIZED_VIEWS]))
    leaves = int(np.ceil(len(view_ids) / per_leaf))
    sample = shuffled[: max(SAMPLES_PER_LEAF * leaves, _FEWEST_TREE_SAMPLES)]
    tree_files = fit_tree(tables.references(sample).signatures, leaves)
    tree = Tree(tree_files.__getitem__)
    tables.lists.clear()
    poses = lists.enlist(tables, tree, view_ids, progress)
    counts = {"photos": len(poses.photo_starts), "views": len(poses)}
    tables.put_setting("counts", counts)

    views = StoredViews(tables, Memory(tree, engine.kernel, counts["photos"], counts["views"]))
    codec_files = tree_files | dict(model.CODECS[choices.codec].fit(views))
    files = in_folder("engine", engine.files()) | in_folder("codec", codec_files)
    card = ModelCard(
        **asdict(choices),
        fingerprint=model.fingerprint(files),
        last_fitted_view_id=int(view_ids[-1]),
    )
    tables.put_model_files(files)
    tables.put_setting("model", asdict(card))
    usual = {kind: Calibration(*fields) for kind, fields in engine.usual_wrong.items()}
    tables.put_setting("calibration", {kind: asdict(c) for kind, c in usual.items()})
    calibrations = Snapshot(Revision(tables, threads=1), tables).calibrate()
    tables.put_setting("calibration", {kind: asdict(c) for kind, c in calibrations.items()})
    update_saliency(tables, poses, progress, is_all=True)


def change(
    tables: Tables, removed_ids: Ints, added: Iterable[DescribedPhoto], progress: Progress
) -> None:
    """Remove and add photos under the present model."""
    gone = lists.delist(tables, tables.view_ids(removed_ids))
    tables.remove_photos(removed_ids)
    come = NO_POSES
    if len(view_ids := _store(tables, added, None, is_new_model=False)):
        tree = Tree(lambda name: tables.model_file(f"codec/{name}"))
        come = lists.enlist(tables, tree, view_ids, progress)
    counts = tables.setting("counts")
    counts["photos"] += len(come.photo_starts) - len(removed_ids)
    counts["views"] += len(come) - len(gone)
    tables.put_setting("counts", counts)
    update_saliency(tables, Poses.joined([gone, come]), progress)


def _store(
    tables: Tables,
    photos: Iterable[DescribedPhoto],
    photo_ids: Mapping[str, int] | None,
    is_new_model: bool,
) -> Ints:
    """Returns the views' ids, rising."""
    view_ids: list[Ints] = [np.empty(0, np.int32)]
    next_id = tables.last_id("views") + 1
    for photo in photos:
        if is_new_model and len(view_ids) == 1:
            layout = Layout(photo.signatures.shape[1], issparse(photo.signatures))
            tables.put_setting("layout", asdict(layout))
        if photo_ids is None:
            photo_id = tables.add_photo(photo.file)
        else:
            photo_id = photo_ids[photo.file.absolute_path]
            next_id = int(tables.view_ids(np.array([photo_id]))[0])
        poses = Poses.of(photo.file.photo, yaws_of(photo.file.photo), photo_id, next_id)
        tables.put_views(References(photo.signatures, poses))
        for view_id, picture in enumerate(photo.pictures, next_id):
            tables.put_picture(view_id, *picture)
        view_ids.append(poses.view.copy())
        next_id += len(poses)
    return np.sort(np.concatenate(view_ids))
