"""From segments to utterances, whose frames wait in the cache."""

import os
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path

from earwitness.compute.bad_recordings import Faults, refusal, warn_left_out
from earwitness.compute.runner import Runner
from earwitness.compute.takes import Analysed, Analyser, Take
from earwitness.core.arrays import Floats
from earwitness.core.errors import ClusterError, FileAccessError, InputError, UnsuitableDataError
from earwitness.core.segments import Segment
from earwitness.core.structure import Unstored, parts_of
from earwitness.methods.frontend.frontend import FrontEnd
from earwitness.methods.frontend.quality import Quality
from earwitness.methods.utterance import Utterance
from earwitness.methods.vectors.external import vector_utterance

__all__ = ["Take", "extract", "is_wideband", "mostly_wideband", "utterances_of"]

_SURVEYED_SEGMENTS = 12
# Narrowband audio in a wideband model does more harm than the reverse.
_WIDEBAND_SHARE = 0.75


def extract(takes: Sequence[Take], runner: Runner, label: str) -> list[Utterance | None]:
    """Return an utterance per take, or None for an edited one that came out with no speech.

    An unreadable file, one with no speech and a silent segment are bad: they raise or, with
    ``skip_bad``, give None and join ``runner.left_out``. A segment that falls into a pause is no
    fault of its file, and comes back with 0 seconds of speech.
    """
    places: dict[Path, list[int]] = {}
    utterances: list[Utterance | None] = [None] * len(takes)
    for index, take in enumerate(takes):
        if take.segment.vector is not None:
            utterances[index] = _given(take, take.segment.vector)
        elif take.segment not in runner.left_out:
            places.setdefault(take.segment.path, []).append(index)
    recordings = [[takes[index] for index in indices] for indices in places.values()]
    read, results = Analyser(runner.cache, Path.cwd()).frames, _analysed(recordings, runner, label)
    for done, (indices, (found, faults)) in enumerate(zip(places.values(), results, strict=True)):
        if faults and not runner.skip_bad:
            results.close()
            raise refusal({**faults, **_faults_of(recordings[done + 1 :], runner)}, len(recordings))
        warn_left_out(faults)
        runner.left_out.update(faults)
        for place, (key, quality) in found.items():
            take = takes[indices[place]]
            utterances[indices[place]] = Utterance(
                take.name, quality, partial(read, take, key), key
            )
    return utterances


def utterances_of(
    segments: Sequence[Segment],
    frontends: tuple[FrontEnd, ...],
    runner: Runner,
    label: str,
    if_narrow: tuple[FrontEnd, ...] = (),
) -> list[Utterance]:
    """Return one for each segment that is not left out, which has to be at least one."""
    takes = [Take(segment, (), frontends, if_narrow) for segment in segments]
    utterances = [utterance for utterance in extract(takes, runner, label) if utterance]
    if segments and not utterances:
        raise UnsuitableDataError(
            f"{segments[0].path} and any other recordings with it: none of them can be used."
        )
    return utterances


def is_wideband(segments: Sequence[Segment], runner: Runner) -> bool:
    """Judge a data set by a sample of it. Bad ones are left for the full reading to report."""
    label, sample = "Measuring the bandwidth", segments[:: -(-len(segments) // _SURVEYED_SEGMENTS)]
    recordings: dict[Path, list[Take]] = {}
    for segment in sample:
        if segment.vector is None:
            recordings.setdefault(segment.path, []).append(Take(segment))
    results = _analysed(list(recordings.values()), runner, label)
    qualities = [quality for result in results for _, quality in result.found.values()]
    return mostly_wideband(
        qualities or [utterance.quality for utterance in utterances_of(segments, (), runner, label)]
    )


def mostly_wideband(qualities: Sequence[Quality]) -> bool:
    return sum(quality.wideband for quality in qualities) >= _WIDEBAND_SHARE * len(qualities)


def _given(take: Take, vector: Floats) -> Utterance | None:
    """A vector cannot be edited. Reading it now refuses a front end that it does not suit."""
    utterance = vector_utterance(f"{take.segment.path}, entry {take.segment.id!r}", vector)
    for frontend in take.frontends:
        utterance.read(frontend)
    return None if take.edits else utterance


def _analysed(recordings: list[list[Take]], runner: Runner, label: str) -> Generator[Analysed]:
    # Decoding and augmentation hold the GIL. A pretrained network, which outweighs them, does not.
    frontends = {f for takes in recordings for take in takes for f in take.frontends}
    holds_gil = not any(parts_of(list(frontends), Unstored))
    analyse = Analyser(runner.cache, Path.cwd()).recording
    for result in runner.map(analyse, recordings, label, holds_gil=holds_gil):
        if runner.on_cluster:
            _require_shared_audio(result.faults)
        yield result


def _faults_of(recordings: list[list[Take]], runner: Runner) -> Faults:
    """Look for bad ones alone, which is much quicker than making all their takes."""
    plain = [list(dict.fromkeys(Take(take.segment) for take in takes)) for takes in recordings]
    faults: dict[Segment, InputError] = {}
    for result in _analysed(plain, runner, "Looking for other bad recordings"):
        faults |= result.faults
    return faults


def _require_shared_audio(faults: Faults) -> None:
    for segment, error in faults.items():
        readable = os.path.isfile(segment.path) and os.access(segment.path, os.R_OK)  # noqa: PTH113
        if readable and isinstance(error, FileAccessError):
            raise ClusterError(
                f"{segment.path.absolute()}: a worker cannot read this file, though this machine "
                "can. Put the audio where every machine has it at the same path."
            )
