"""From the file of someone's network, and labelled sets, to what export needs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_vein.capture.dataset import Dataset
from edge_vein.errors import VeinError
from vein_export.card import NOT_KNOWN
from vein_export.export import Source
from vein_export.own.adapter import entering, leaving, outputs_of
from vein_export.own.ends import Options, entrance_of, output_of
from vein_export.own.portable import portable
from vein_export.own.reading import explained, read_network
from vein_export.parity import FP32_LIMIT, checked_drift
from vein_models.data import sample

_COMPARED = 4  # pictures of each set
_FLOAT16_LIMIT = 0.03  # the original rounds at every layer, and its export does not


def from_file(file: Path, sets: Sequence[Dataset], options: Options) -> Source:
    try:
        return _source(file, sets, options)
    except VeinError as error:
        raise VeinError(f"{file}: {error}") from None


def _source(file: Path, sets: Sequence[Dataset], options: Options) -> Source:
    original = read_network(file)
    entrance = entrance_of(original.model.graph, options)
    place = output_of(original.model.graph, options.output)
    output = original.model.graph.output[place]
    network = portable(original.model, output.name)
    if not sets:
        raise VeinError("Its thresholds must be fitted to labelled sets. Name them with --calibrate-on.")
    by_set = [sample([dataset], entrance.reads) for dataset in sets]
    pictures, few = ([picture for each in by_set for picture in each[:most]] for most in (None, _COMPARED))
    chain = entering(entrance, network)
    inputs = chain.run(few)
    chain.attach(network.graph)
    outputs = outputs_of(chain, few)
    fp32 = leaving(chain, entrance, pictures)
    with explained("It cannot be run as it is", "Export it with a batch of 1, and opset 17."):
        truth = [original.run(each.astype(entrance.dtype))[place] for each in inputs]
    halved = entrance.dtype == np.float16 or any(
        tensor.data_type == tensor.FLOAT16 for tensor in original.model.graph.initializer
    )
    drift = checked_drift(
        "fp32_error",
        [each.ravel() for each in outputs],
        [each.ravel().astype(np.float32) for each in truth],
        _FLOAT16_LIMIT if halved else FP32_LIMIT,
    )
    size = " by ".join(str(side or "the region's") for side in entrance.size)
    return Source(
        method=file.stem,
        about=f"The network in {file.name}. It was not trained by vein-train, so export cannot tell whether "
        "it has seen the people who calibrated it. If it has, its thresholds are too low.",
        trained_on=NOT_KNOWN,
        facts={
            "Its own input": f"{entrance.reads}, {entrance.axes}, {size}",
            "Its own output": f"{output.name}, {outputs[0].shape}",
        },
        fp32=fp32,
        fp32_error=drift,
        examples=pictures[::2],
        others=pictures[1::2] or pictures,
        calibration_sets=sets,
    )
