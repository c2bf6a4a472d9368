"""Decisions on whole-hand frames that were turned and scaled, against those on the untouched frames."""

import zlib
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge_vein.capture.images import read_grey
from edge_vein.evaluation.decisions import NO_ONE, enrol_half, examine_each, let_in
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Calibration


def turned_frames(trial: Trial, calibration: Calibration) -> dict[str, dict[str, str]]:
    """Half the identities are enrolled, from untouched frames."""
    gallery, owners = enrol_half(trial.enrolled), trial.probes.owners
    before, columns = let_in(examine_each(trial, gallery, calibration)), {}
    for canvas, whole in (("whole", True), ("clipped", False)):
        after = let_in(examine_each(trial, gallery, calibration, partial(_turned, whole=whole)))
        columns[f"{trial.dataset.name}, {canvas}"] = {
            "Same decision": f"{np.sum(after == before)} of {len(before)}",
            "Members let in: before, after": f"{np.sum(before == owners)}, {np.sum(after == owners)}",
            "Strangers or wrong names: before, after": ", ".join(
                str(np.sum((named != NO_ONE) & (named != owners))) for named in (before, after)
            ),
        }
    return columns


def _turned(file: Path, whole: bool) -> np.ndarray:
    """On a black canvas that holds the whole frame, or on the frame's own, which may clip the hand."""
    grey = read_grey(file)
    rng = np.random.default_rng(zlib.crc32(f"{file.parent.name}/{file.name}".encode()))
    size = np.array(grey.shape[::-1])
    affine = cv2.getRotationMatrix2D((size / 2).tolist(), rng.uniform(0, 360), rng.uniform(0.75, 1.25))
    canvas = np.ceil(np.abs(affine[:, :2]) @ size).astype(int) if whole else size
    affine[:, 2] += (canvas - size) / 2
    return cv2.warpAffine(grey, affine, canvas.tolist())
