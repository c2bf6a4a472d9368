"""Error rates from the scores of owners and of strangers."""

import numpy as np

REFUSED = -1.0  # below every score, so an unusable image is a miss at any threshold


def det_curve(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False-match and false-non-match rates, with the threshold at each genuine score and above them all."""
    genuine, impostor = np.sort(genuine), np.sort(impostor)
    thresholds = np.append(genuine[genuine > REFUSED], np.inf)
    false_match = 1 - np.searchsorted(impostor, thresholds) / len(impostor)
    return false_match, np.searchsorted(genuine, thresholds) / len(genuine)


def error_rates(genuine: np.ndarray, impostor: np.ndarray) -> dict[str, float]:
    threshold = float(np.quantile(impostor, 1 - 1e-4))
    return {
        "eer_percent": percent(np.maximum(*det_curve(genuine, impostor)).min()),
        "fnmr_percent_at_1e-4": percent(np.mean(genuine <= threshold)),
        "threshold_at_1e-4": round(threshold, 3),
    }


def percent(share: float | np.floating) -> float:
    return round(100 * float(share), 3)
