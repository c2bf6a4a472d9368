"""Scores one probe against a gallery."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from edge_vein.inference.bundle import Calibration
from edge_vein.matching import elm
from edge_vein.matching.cores import shared_out
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack, Template
from edge_vein.recognition import parameters as limits
from edge_vein.recognition.gallery import Gallery

Strengths = dict[str, np.ndarray]  # by member, for each capture. 0 for one that was not matched.


@dataclass(frozen=True)
class Ranking:
    """Those who were matched."""

    strengths: Strengths
    scores: np.ndarray
    vote: Callable[[str], float]  # the ELM's output
    candidates: int  # how many shared the false-accept rate

    @property
    def ids(self) -> list[str]:
        return list(self.strengths)

    def passing(self, false_accept_rate: float) -> dict[str, float]:
        """Their scores, the ELM's choice first. An ELM always names someone, so it only sets the order."""
        least = threshold(false_accept_rate, self.candidates)
        passed = {id: each for id, each in zip(self.ids, self.scores.tolist(), strict=True) if each >= least}
        return (
            {id: passed[id] for id in sorted(passed, key=self.vote, reverse=True)}
            if len(passed) > 1
            else passed
        )


def rank(
    template: Template, gallery: Gallery, calibration: Calibration, among: Collection[str] | None = None
) -> Ranking:
    """Scores those in `among`, or else a shortlist."""
    probe = Probe(template)
    if among is None and len(gallery.ids) > limits.FEW:
        found = _until_strangers(probe, gallery)
    else:
        ids = [id for id in (gallery.ids if among is None else among) if id in gallery.ids]
        in_full = shared_out([partial(_in_full, probe, gallery, id) for id in ids])
        found = {id: each for id, each in zip(ids, in_full, strict=True) if len(each)}
    best = np.array([each.max() for each in found.values()])
    scores = score(best, np.array([len(each) for each in found.values()]), calibration)
    return Ranking(
        found, scores, partial(_vote, found, gallery), len(gallery.ids if among is None else among)
    )


def shortlist(probe: Probe, gallery: Gallery) -> Iterator[tuple[str, int]]:
    """Members, likeliest first, each with the number of their likeliest capture."""
    pages = gallery.pages
    likeness = np.concatenate(shared_out([partial(probe.likeness, page.sketches) for page in pages]))
    length = min(len(likeness), max(limits.FEWEST_CLOSE_LOOKS, int(limits.CLOSE_LOOK_SHARE * len(likeness))))
    places = np.sort(np.argpartition(likeness, -length)[-length:])
    starts = np.cumsum([0, *(len(page.owners) for page in pages)])
    on_page = np.searchsorted(starts, places, "right") - 1
    places -= starts[on_page]

    def look_closely(number: int) -> np.ndarray:
        return probe.close_likeness(pages[number].sketches[places[on_page == number]])

    closely = np.concatenate(shared_out([partial(look_closely, number) for number in np.unique(on_page)]))
    listed = set()
    for at in np.argsort(-closely):
        owners, place = pages[on_page[at]].owners, int(places[at])
        if (id := owners[place]) not in listed:
            listed.add(id)
            yield id, place - owners.index(id)


def _until_strangers(probe: Probe, gallery: Gallery) -> Strengths:
    """Goes down the shortlist until it has met enough strangers. Once it has the owner, one is enough."""
    found: Strengths = {}
    patience = limits.STRANGERS_MATCHED + int(limits.STRANGERS_SHARE * len(gallery.ids))
    for id, likeliest in islice(shortlist(probe, gallery), patience + limits.MOST_ALIKE):
        if likeliest >= len(templates := gallery.member(id).templates):
            continue  # erased meanwhile
        found[id] = strengths = np.zeros(len(templates))
        (strengths[likeliest],) = probe.strengths(Stack([templates.pop(likeliest)]))
        if templates and strengths[likeliest] > limits.PERHAPS_THE_SAME:
            strengths[np.arange(len(strengths)) != likeliest] = probe.strengths(Stack(templates))
        if strengths.max() > limits.SURELY_THE_SAME:
            patience = 1
        elif strengths.max() <= limits.PERHAPS_THE_SAME and not (patience := patience - 1):
            break
    return found


def _in_full(probe: Probe, gallery: Gallery, id: str) -> np.ndarray:
    templates = gallery.member(id).templates
    return probe.strengths(Stack(templates)) if templates else np.empty(0)


def _vote(found: Strengths, gallery: Gallery, id: str) -> float:
    block = gallery.block_of[id]
    strengths = np.array([found[each].max() if each in found else 0 for each in block.ids])
    return float(elm.outputs(strengths, block.head)[block.ids.index(id)])
