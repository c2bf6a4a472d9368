"""The model card: what a bundle is, what it has seen, and how well it did."""

from collections.abc import Sequence

from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Manifest
from vein_export.precision import Quantised
from vein_models.bundles import table
from vein_models.methods import METHODS
from vein_models.run import Recipe


def model_card(recipe: Recipe, manifest: Manifest, quantised: Quantised, trials: Sequence[Trial]) -> str:
    facts = {
        "Size": f"{recipe.size}, {len(quantised.model) / 1e6:.2f} MB",
        "Variant": recipe.variant or "none",
        "Modalities": ", ".join(manifest.modalities),
        "Preprocessing, template": f"{manifest.preprocessing}, {manifest.template}",
        "Layers in INT8, in floating point": f"{len(quantised.int8_layers)}, {len(quantised.float_layers)}",
        "Worst drift from torch": f"{manifest.parity['int8_error']:.1%}",
    }
    measured = {
        trial.dataset.name: summary(figures(trial, manifest.calibration_for(trial.dataset.sensor.modality)))
        for trial in trials
    }
    return f"""# {recipe.method}

{METHODS[recipe.method].about}

Trained on: {manifest.trained_on}.

{table("Network", {"": facts})}

## Calibration

It was calibrated on {manifest.calibration.identities} identities that training did not see.
The thresholds were fitted to these same identities, so expect more errors on others.

{table("Measured in INT8", measured)}

## Limits

- The figures hold for these sets' sensors and people. Measure your own with `edge-vein evaluate`.
- Weights trained on real people derive from their biometrics, and the terms of those sets apply to them.
"""
