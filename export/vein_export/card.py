"""The model card: what a bundle is, what it has seen, and how well it did."""

from collections.abc import Mapping

from edge_vein.inference.bundle import Manifest
from vein_export.precision import Quantised
from vein_models.bundles import table

NOT_KNOWN = "not known"


def model_card(
    manifest: Manifest, about: str, facts: Mapping[str, str], quantised: Quantised, measured: str
) -> str:
    rows = {
        **facts,
        "File": f"{len(quantised.model) / 1e6:.2f} MB",
        "Modalities": ", ".join(manifest.modalities),
        "Preprocessing, template": f"{manifest.preprocessing}, {manifest.template}",
        "Layers in INT8, in floating point": f"{len(quantised.int8_layers)}, {len(quantised.float_layers)}",
        "Worst drift from floating point": f"{manifest.parity['int8_error']:.1%}",
    }
    unseen = " that training did not see" * (manifest.trained_on != NOT_KNOWN)
    return f"""# {manifest.method}

{about}

Trained on: {manifest.trained_on}.

{table("Network", {"": rows})}

## Calibration

It was calibrated on {manifest.calibration.identities} identities{unseen}.
The thresholds were fitted to these same identities, so expect more errors on others.

{measured}

## Limits

- The figures hold for these sets' sensors and people. Measure your own with `edge-vein evaluate`.
- Weights trained on real people derive from their biometrics, and the terms of those sets apply to them.
"""
