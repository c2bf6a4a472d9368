"""The parts behind a Recognizer, for tests that need a door's reader or the pipeline itself."""

from edge_vein.capture.images import read_grey
from edge_vein.terminal.reader import Reader


def matcher_of(recognizer):
    return recognizer._directory.matcher


def reader_of(recognizer):
    matcher = matcher_of(recognizer)
    return Reader(matcher.pipeline, lambda: matcher.gallery, recognizer.false_accept_rate)


def presentations(recognizer, frames):
    reader = reader_of(recognizer)
    return [evidence for frame in frames if (evidence := reader.see(read_grey(frame)))]


def named(recognizer, evidence):
    return evidence.credential and recognizer._directory.snapshot.name(evidence.credential)
