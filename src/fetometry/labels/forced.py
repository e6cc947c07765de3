"""An evaluation as a benchmark makes it, with a guess wherever the labelled view was refused."""

from dataclasses import replace

from fetometry.labels.evaluation import Evaluation, Pair
from fetometry.measuring.forcing import as_guess
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.sources import Measurer
from fetometry.model.anatomy import STRUCTURES
from fetometry.parallel import thread_map
from fetometry.settings import Settings


def with_forced_guesses(evaluation: Evaluation, settings: Settings) -> Evaluation:
    """The engine is told the view of each such scan, so whatever it then finds is a guess."""

    def guessed(pair: Pair) -> Pair:
        label, result = pair
        findable = label.shapes.keys() & set(evaluation.engine.structures)
        if not findable or findable & result.shapes.keys():
            return pair
        plane = label.plane if label.plane in STRUCTURES else None
        measurer = Measurer(replace(settings, plane=plane, force=True))
        retried, *_ = measurer.results(label.image, GivenScale())
        guess = as_guess(retried) if retried.shapes else retried.forced
        if guess is None:
            return pair
        scored = replace(result, shapes=guess.shapes, measurements=guess.measurements)
        return label, replace(scored, forced=guess, image_size=retried.image_size)

    return replace(evaluation, pairs=list(thread_map(guessed, evaluation.pairs)))
