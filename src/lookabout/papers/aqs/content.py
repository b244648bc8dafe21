"""Content-based saliency (AQS equation 1): an SVM on how many of a view's words are rare."""

from collections.abc import Sequence

import numpy as np

from lookabout.types import Floats, Ints, Mask

_THRESHOLDS = 10
_TRAINING_VIEWS = 2000


def rare_word_counts(words: Sequence[Ints]) -> Floats:
    """(N, 9): F(k) counts the view's words whose IDF is above k tenths of the largest."""
    views_with = np.bincount(np.concatenate([np.unique(view) for view in words]))
    idf = np.log(len(words) / np.maximum(views_with, 1))
    limits = idf[views_with > 0].max(initial=0) * np.arange(1, _THRESHOLDS) / _THRESHOLDS
    return np.array([(idf[view][:, None] > limits).sum(axis=0) for view in words], np.float64)


def content_saliency(words: Sequence[Ints], succeeded: Mask) -> Floats:
    """The SVM's score for each view. The paper labels with test queries; we use held-out views."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    counts = rare_word_counts(words)
    sample = np.random.default_rng(0).permutation(len(words))[:_TRAINING_VIEWS]
    if len(set(succeeded[sample].tolist())) < 2:
        return np.asarray(counts.mean(axis=1))
    machine = make_pipeline(StandardScaler(), LinearSVC(class_weight="balanced", random_state=0))
    return np.asarray(machine.fit(counts[sample], succeeded[sample]).decision_function(counts))
