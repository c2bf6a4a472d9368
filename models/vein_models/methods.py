"""Every method, by the name that vein-train takes."""

from edge_vein.errors import VeinError
from vein_models.capsnet.method import CAPSNET
from vein_models.fast_transfer.method import FAST_TRANSFER
from vein_models.method import Method
from vein_models.pvcodenet.method import PVCODENET
from vein_models.run import Run
from vein_models.siamese_nmf.method import SIAMESE_NMF
from vein_models.veincode.method import VEINCODE

METHODS = {
    "veincode": VEINCODE,
    "fast-transfer": FAST_TRANSFER,
    "siamese-nmf": SIAMESE_NMF,
    "capsnet": CAPSNET,
    "pvcodenet": PVCODENET,
}


def method_of(run: Run) -> Method:
    if run.recipe.method not in METHODS:
        raise VeinError(f"{run.folder} was trained by {run.recipe.method!r}, which is not a known method.")
    return METHODS[run.recipe.method]
