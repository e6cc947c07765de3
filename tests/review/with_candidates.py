"""`fetometry review`, with every abdomen turned into a candidate, whatever the model thinks."""

from fetometry.cli import run
from fetometry.model.errors import uncertain_view
from fetometry.review.routes import Api


def demoted(results):
    return [
        each.as_candidate(uncertain_view(each.plane)) if each.plane == "abdomen" else each
        for each in results
    ]


if __name__ == "__main__":
    fill = Api.fill
    Api.fill = lambda api, files: fill(api, map(demoted, files))
    run()
