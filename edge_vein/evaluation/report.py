"""A trial for people to read: a summary, and a self-contained HTML page."""

import base64
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from edge_vein.capture.images import read_grey, to_jpeg
from edge_vein.evaluation.charts import Axis, chart
from edge_vein.evaluation.figures import identity_scores, pair_scores
from edge_vein.evaluation.rates import det_curve
from edge_vein.evaluation.trial import Trial
from edge_vein.imaging.pictures import flat_picture
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import find_region
from edge_vein.inference.bundle import Calibration

_WORST_PAIRS = 8
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
th { text-align: left; font-weight: normal; padding-right: 2rem; color: #555 }
svg { width: min(100%, 31rem) }
figure { display: inline-block; vertical-align: top; width: 14rem; margin: 0 1rem 1rem 0; font-size: 12px }
img { display: block; width: 100%; margin-bottom: 2px }
"""


def summary(figures: dict[str, Any]) -> dict[str, str]:
    half, one = figures["half_enrolled"], figures["one_enrolled"]
    unusable = ", ".join(f"{count} {reason}" for reason, count in figures["unusable"].items())
    return {
        "Identities, images": f"{figures['identities']}, {figures['images']}",
        "Unusable images, counted as misses": unusable or "none",
        "Pair EER": f"{figures['pair']['eer_percent']}%",
        "Enrolled EER": f"{figures['enrolled']['eer_percent']}%",
        "Enrolled FNMR at 1 in 10,000": f"{figures['enrolled']['fnmr_percent_at_1e-4']}%",
        "Rank-1": f"{figures['rank1_percent']}%",
        "Half enrolled: members refused": f"{half['members_refused_percent']}% of {half['member_attempts']}",
        "Half enrolled: wrong names": f"{half['wrong_names']}",
        "Half enrolled: strangers let in": f"{half['strangers_let_in']} of {half['stranger_attempts']}",
        "One enrolled: owner refused": f"{one['owner_refused_percent']}%",
        "One enrolled: strangers let in": f"{one['strangers_let_in']['1e-4']} of {one['stranger_attempts']}",
        "Refused at the threshold for 10,000": f"{figures['refused_percent_at_10000_identities']}%",
    }


def write_report(path: Path, trial: Trial, calibration: Calibration, figures: dict[str, Any]) -> None:
    pairs, scores = pair_scores(trial, calibration), identity_scores(trial, calibration)
    own = trial.own
    rows = "".join(f"<tr><th>{label}<td>{value}" for label, value in summary(figures).items())
    title = f"Edge Vein on {escape(trial.dataset.name)}"
    page = f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>{title}</title><style>{_STYLE}</style>
<h1>{title}</h1><p>This page shows vein images from the set. Keep it as private as they are.
<table>{rows}</table><h2>DET curve and score histograms</h2>
{_det({"pair": (pairs[trial.same], pairs[~trial.same]), "enrolled": (scores[own], scores[~own])})}
{_histograms({"same identity": pairs[trial.same], "different identities": pairs[~trial.same]})}
<h2>Worst pairs: same identity, lowest scores</h2>
{_pairs(trial, pairs, np.where(trial.same, pairs, np.inf))}
<h2>Worst pairs: different identities, highest scores</h2>
{_pairs(trial, pairs, np.where(trial.same, np.inf, -pairs))}
"""
    path.touch(0o600)
    path.write_text(page, "utf-8", "replace")


def _det(cases: dict[str, tuple[np.ndarray, np.ndarray]]) -> str:
    ticks = {float(power): f"{100 * 10.0**power:g}%" for power in range(-5, 1)}
    lines = {name: np.log10(np.maximum(det_curve(*scores), 1e-5)) for name, scores in cases.items()}
    axes = Axis("False-match rate", ticks), Axis("False-non-match rate", ticks)
    return chart(*axes, {name: (x, y) for name, (x, y) in lines.items()})


def _histograms(groups: dict[str, np.ndarray]) -> str:
    edges = np.linspace(0, 60, 61)
    lines = {}
    for name, scores in groups.items():
        shares = np.histogram(np.clip(scores, 0, 60), edges)[0] / len(scores)
        lines[name] = np.repeat(edges, 2)[1:-1], np.repeat(np.log10(np.maximum(shares, 1e-6)), 2)
    x = Axis("Pair score", {float(score): str(score) for score in range(0, 61, 10)})
    return chart(x, Axis("Share of pairs", {float(p): f"{100 * 10.0**p:g}%" for p in range(-6, 1, 2)}), lines)


def _pairs(trial: Trial, scores: np.ndarray, order: np.ndarray) -> str:
    """The first pairs in `order`, one for each probe."""
    shown = []
    for probe in np.argsort(order.min(axis=1))[:_WORST_PAIRS]:
        enrolled = int(order[probe].argmin())
        files = trial.probes.files[probe], trial.enrolled.files[enrolled]
        names = "<br>".join(escape(f"{file.parent.name}/{file.name}") for file in files)
        verdict = (
            f"score {scores[probe, enrolled]:.1f}" if trial.compared[probe, enrolled] else "not compared"
        )
        pictures = "".join(_picture(file, trial) for file in files)
        shown.append(f"<figure>{pictures}<figcaption>{names}<br><b>{verdict}</b></figcaption></figure>")
    return "".join(shown)


def _picture(file: Path, trial: Trial) -> str:
    grey, note = read_grey(file), ""
    try:
        grey = flat_picture(find_region(grey, trial.dataset.sensor).flat)
    except Unusable as unusable:
        note = f"{unusable}<br>"
    return f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(to_jpeg(grey)).decode()}">{note}'
