"""Changes the model, by making every template again from the captures."""

from contextlib import ExitStack, closing
from dataclasses import replace

from edge_vein.directory.controller import Actor
from edge_vein.directory.matcher import Matcher
from edge_vein.errors import StoreError, VeinError
from edge_vein.inference.calibration import FEWEST_CALIBRATION_IDENTITIES
from edge_vein.records.record import Kind
from edge_vein.storage.setup import Model, Setup, bundle_of, same_model
from edge_vein.storage.store import Store

_NAMED_AT_MOST = 10


def change(actor: Actor, model: Model | None, force: bool = False) -> int:
    """None means the one before. Returns how many fingers it encoded again."""
    directory = actor.directory
    snapshot, old = directory.current(), directory.store.setup
    if (model := old.previous if model is None else model) is None:
        raise VeinError("The model has never been changed, so there is nothing to undo.")
    if same_model(model, old.model):  # doing it anyway would lose the way back
        raise VeinError("That is already the model.")
    setup = replace(old, model=model, previous=old.model)
    if not force:
        check_calibration(setup)
    actor.controller.check_setup(setup)
    with ExitStack() as on_failure:
        pipeline = on_failure.enter_context(closing(directory.pipeline_for(setup)))
        # On a connection of its own, so that the door works and people can be managed meanwhile.
        with closing(Store(directory.store.path, directory.store.cipher)) as store:
            matcher = Matcher(pipeline).following(snapshot, store)
        _check_none_is_lost(actor, matcher)
        with actor.controller.lock:
            if actor.directory is not directory or directory.store.setup is not old:
                raise StoreError("A restore or another change of model came first. Try again.")
            directory.switch_model(setup, matcher)
        on_failure.pop_all()
    actor.record(Kind.MODEL, detail=pipeline.manifest.method)
    return len(directory.matcher.gallery.members)


def check_calibration(setup: Setup) -> None:
    identities = bundle_of(setup.model).manifest.calibration_for(setup.sensor.modality).identities
    if identities < FEWEST_CALIBRATION_IDENTITIES:
        raise VeinError(
            f"The bundle was calibrated on {identities} identities, and a door needs "
            f"{FEWEST_CALIBRATION_IDENTITIES}. Export it again with --calibrate-on and a larger set."
        )


def _check_none_is_lost(actor: Actor, matcher: Matcher) -> None:
    snapshot = actor.directory.current()
    if lost := sorted(snapshot.name(id) for id in matcher.unusable if id in snapshot.credentials):
        more = f" and {len(lost) - _NAMED_AT_MOST} more" if len(lost) > _NAMED_AT_MOST else ""
        raise VeinError(
            f"No kept frame of {', '.join(lost[:_NAMED_AT_MOST])}{more} is usable now, so the model was not "
            "changed. Remove those fingers, change the model, and enrol them again."
        )
