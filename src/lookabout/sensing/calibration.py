"""From an engine's scores to likelihood ratios, learned from the references alone.

Neighbouring references share a camera and a day, so their matches are far easier than a visitor's.
Wrong matches are the same for both. So only those are measured: a reference looks for itself with
its surroundings hidden. Its best wrong score has an exponential tail, and against right scores
that are spread widely, the likelihood ratio grows at that tail's rate.
"""

from dataclasses import dataclass

import numpy as np

from lookabout.types import Floats

# An engine's usual figures count as this many trials, and decide when references are few.
_USUAL_TRIALS = 10


@dataclass(frozen=True)
class Calibration:
    """The best wrong score is typically `typical`, and `scale` higher is e times rarer."""

    typical: float
    scale: float
    photos: int  # among which that was measured

    def log_ratios(self, scores: Floats) -> Floats:
        return np.asarray((scores - self.typical) / self.scale + np.log(self.photos))


def calibrate(best_wrong_scores: Floats, photos: int, usual: Calibration) -> Calibration:
    """Fit a Gumbel distribution by its quantiles, which a few duplicate photos cannot move."""
    trials = len(best_wrong_scores)
    typical, scale = usual.typical + usual.scale * np.log(photos / usual.photos), usual.scale
    if trials:
        trust = trials / (trials + _USUAL_TRIALS)
        median, upper = np.quantile(best_wrong_scores, [0.5, 0.9])
        typical += trust * (median - typical)
        scale += trust * ((upper - median) / np.log(np.log(0.5) / np.log(0.9)) - scale)
    return Calibration(float(typical), float(max(scale, usual.scale / 4)), photos)
