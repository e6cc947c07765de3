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
        second = measurer.results(label.image, GivenScale())[0]
        guess = as_guess(second) if second.shapes else second.forced
        if guess is None:
            return pair
        scored = replace(result, shapes=guess.shapes, measurements=guess.measurements)
        return label, replace(scored, forced=guess, image_size=second.image_size)

    return replace(evaluation, pairs=list(thread_map(guessed, evaluation.pairs)))
