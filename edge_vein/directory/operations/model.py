"""Tries another model on the stored frames, and changes to it by making every template again."""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from edge_vein.directory.controller import Actor
from edge_vein.directory.matcher import Matcher
from edge_vein.directory.model_trial import Finger, ModelTrial, some_fingers
from edge_vein.errors import StoreError, VeinError
from edge_vein.inference.bundle import MANIFEST, Bundle, shipped_network
from edge_vein.inference.calibration import FEWEST_CALIBRATION_IDENTITIES, Calibration, bounding, stricter
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, threshold
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.records.record import Kind
from edge_vein.storage.setup import Model, Setup, bundle_of, same_model
from edge_vein.storage.store import SHIPPED_TRIED, Store

_NAMED_AT_MOST = 10
# A model is clearly worse if it lets in this share of the owners fewer, or this share of the tries fewer.
_LOST_OWNERS, _LOST_TRIES = 0.02, 0.05
_TRIES_LOST_BY_CHANCE = 2


@dataclass(frozen=True)
class Outcome:
    trial: list[str]  # what the stored frames showed, in sentences
    fingers: int  # encoded again


@dataclass(frozen=True)
class _Findings:
    model: Model  # with higher thresholds, if it broke its promise
    sentences: list[str]
    objections: list[str]


def change(actor: Actor, model: Model | None, force: bool = False, preview: bool = False) -> Outcome:
    """None means the one before. With `preview`, it is only tried."""
    directory = actor.directory
    snapshot, old = directory.current(), directory.store.setup
    if (model := old.previous if model is None else model) is None:
        raise VeinError("The model has never been changed, so there is nothing to undo.")
    if same_model(model, old.model):  # doing it anyway would lose the way back
        raise VeinError("That is already the model.")
    setup = replace(old, model=model, previous=old.model)
    bundle_of(model).check_reads(old.sensor)
    if not preview:
        if not force:
            check_calibration(setup)
        actor.controller.check_setup(setup)
    # On a connection of its own, so that the door works and people can be managed meanwhile.
    with closing(Store(directory.store.path, directory.store.cipher)) as store, ExitStack() as on_failure:
        findings = _try(actor, store, old, model)
        if preview:
            _note_trial(actor, old.model, model)
            return Outcome(findings.sentences + findings.objections, 0)
        if same_model(findings.model, old.model):
            raise VeinError("That is already the model, with its thresholds raised.")
        if findings.objections and not force:
            ending = "The model was not changed. To change it anyway, add --force."
            raise VeinError("\n".join([*findings.sentences, *findings.objections, ending]))
        setup = replace(setup, model=findings.model)
        pipeline = on_failure.enter_context(closing(directory.pipeline_for(setup)))
        matcher = Matcher(pipeline).following(snapshot, store)
        _check_none_is_lost(actor, matcher)
        _note_trial(actor, old.model, model)
        with actor.controller.lock:
            if actor.directory is not directory or directory.store.setup is not old:
                raise StoreError("A restore or another change of model came first. Try again.")
            directory.switch_model(setup, matcher)
        on_failure.pop_all()
    actor.record(Kind.MODEL, detail=pipeline.manifest.method)
    return Outcome(findings.sentences, len(directory.matcher.gallery.ids))


def _try(actor: Actor, store: Store, old: Setup, model: Model) -> _Findings:
    """On the CPU, so that a model that is refused never disturbs the GPU or its engines."""
    snapshot, bundle, part = actor.directory.current(), bundle_of(model), old.sensor.part
    new = BundlePipeline(old.sensor, bundle)
    enrolled = list(filter(Matcher(new).reads, snapshot.credentials.values()))
    if not (fingers := some_fingers(enrolled, store)):
        return _Findings(model, ["There is no stored frame to try it on."], [])
    trial, calibration = ModelTrial(fingers, new.network), new.calibration
    sentences, objections = [_what_was_tried(fingers, len(enrolled), part)], []
    if trial.broken_promise(calibration, len(enrolled)):
        shipped = BundlePipeline(old.sensor, Bundle.load())
        trial.leave_out_doubles(ModelTrial(fingers, shipped.network), shipped.calibration)
    if alike := trial.broken_promise(calibration, len(enrolled)):
        own = bounding([trial.stranger_strengths], 0, ["this door"])
        model = _recalibrated(bundle, old, calibration := stricter(calibration, own))
        sentences.append(
            "The new model takes strangers for one another more often than it promises, most of all "
            f"{' and '.join(map(snapshot.name, alike))}. It can only be used with thresholds that are "
            "raised to fit this door's people, and was tried with those."
        )
        objections.append(
            f"That fit rests on {len(fingers)} {part}s. It is safer to export the bundle again, with "
            "--calibrate-on and a set from this sensor."
        )
    elif trial.stranger_tries:
        sentences.append(f"The new model kept its promise in {trial.stranger_tries:,} tries by strangers.")
    least = threshold(actor.controller.false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE, len(enrolled))
    after, before = _LetIn.of(trial.owners_let_in(calibration, least)), None
    with suppress(VeinError):  # a release may be unable to run a store's model, and then any other is better
        present = BundlePipeline(old.sensor, bundle_of(old.model))
        before = _LetIn.of(ModelTrial(fingers, present.network).owners_let_in(present.calibration, least))
        sentences.append(f"The present model, {present.manifest.method}, would let in {before}.")
    sentences.append(f"The new model, {bundle.manifest.method}, would let in {after}.")
    if before and after.clearly_fewer_than(before):
        objections.append("The new model is clearly worse for the owners.")
    return _Findings(model, sentences, objections)


@dataclass(frozen=True)
class _LetIn:
    owners: int  # who pass on half their tries or more
    of_owners: int
    tries: int
    of_tries: int

    @classmethod
    def of(cls, passes: list[np.ndarray]) -> "_LetIn":
        tries = np.concatenate(passes)
        return cls(
            sum(bool(each.mean() >= 0.5) for each in passes), len(passes), int(tries.sum()), len(tries)
        )

    def clearly_fewer_than(self, other: "_LetIn") -> bool:
        lost_owners, lost_tries = other.owners - self.owners, other.tries - self.tries
        return lost_owners > _LOST_OWNERS * self.of_owners or lost_tries > max(
            _LOST_TRIES * self.of_tries, _TRIES_LOST_BY_CHANCE
        )

    def __str__(self) -> str:
        return f"{self.owners} of {self.of_owners} owners ({self.tries} of {self.of_tries} tries)"


def _what_was_tried(fingers: list[Finger], enrolled: int, part: str) -> str:
    copied = sum(finger.copied for finger in fingers)
    alone = f" A {part} with one frame is tried with a moved copy, which is easier; that is {copied} of them."
    return f"Tried the stored frames of {len(fingers)} of {enrolled:,} {part}s." + alone * bool(copied)


def _recalibrated(bundle: Bundle, setup: Setup, calibration: Calibration) -> Model:
    """The calibration is for this door's modality alone."""
    changes = {
        "modalities": [setup.sensor.modality],
        "calibration": calibration,
        "calibration_by_modality": {},
    }
    return bundle.files | {MANIFEST: bundle.manifest.model_copy(update=changes).model_dump_json().encode()}


def _note_trial(actor: Actor, *compared: Model) -> None:
    """Once this release's model has been compared with another, `status` need not suggest that."""
    if {} in compared:
        directory = actor.directory
        with suppress(StoreError), directory.lock, directory.store.transaction(writing=True):
            directory.store.set_local(SHIPPED_TRIED, shipped_network().encode())
            directory.store.shipped_tried = shipped_network()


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
