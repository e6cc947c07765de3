import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options
from fetometry.model.errors import UsageError, needs_extra
from fetometry.model.vocabulary import EngineName


def train(
    labels: options.Labels,
    engine: Annotated[EngineName, Option(help="The engine to train.")],
    out: Annotated[Path, Option(metavar="PATH", help="The model file to write.")],
    seed: Annotated[int, Option(min=0)] = 0,
    plane: Annotated[str | None, Option(help="cpbt: train for this view alone.")] = None,
    full_tree: Annotated[bool, Option("--full-tree", help="cpbt: grow full binary trees.")] = False,
    structure: Annotated[
        str | None, Option(help="invariant: what to learn. [default: heart]")
    ] = None,
    as_published: Annotated[
        bool,
        Option("--as-published", help="cpbt, invariant: the paper's method, with no additions."),
    ] = False,
    representation: Annotated[
        str | None, Option(metavar="SFS+MGOF", help="invariant: of INT, GRAD, SFS, MGOF and OFA.")
    ] = None,
    rings: Annotated[
        int | None, Option(min=1, max=10, metavar="J", help="invariant: radial profiles.")
    ] = None,
    max_order: Annotated[
        int | None, Option(min=0, max=8, metavar="K", help="invariant: the basis's top order.")
    ] = None,
    max_histogram_order: Annotated[
        int | None, Option(min=0, max=8, metavar="M", help="invariant: the histograms' top order.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="net: fine-tune this, not the shipped model.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="net: do not start from a model of ours.")
    ] = False,
    steps: Annotated[int | None, Option(min=1, help="net: batches to train on.")] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all. [default: train, if there are splits]")
    ] = None,
    classes: options.LabelClasses = None,
    images: options.LabelImages = None,
    patient_pattern: options.PatientPattern = None,
    mid_bone: options.MidBone = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled scans."""
    from fetometry.engines.model_files import SHIPPED
    from fetometry.labels.examples import examples
    from fetometry.labels.label_sets import LabelOptions, account_of, read_label_set
    from fetometry.reports.files import Ledger, replacing
    from fetometry.settings import Settings

    described = {
        "representations": representation and tuple(re.findall(r"\w+", representation.upper())),
        "rings": rings,
        "max_order": max_order,
        "max_histogram_order": max_histogram_order,
    }
    choices = {name: choice for name, choice in described.items() if choice is not None}
    owners = {
        EngineName.CPBT: (plane, full_tree),
        EngineName.INVARIANT: (structure, choices),
        EngineName.NET: (model, from_scratch, steps),
    }
    for owner, given in owners.items():
        if owner != engine and any(given):
            raise UsageError(f"One of these options applies only to --engine {owner}. See --help.")
    if as_published and engine == EngineName.NET:
        raise UsageError("--as-published applies only to --engine cpbt and --engine invariant.")
    if model and from_scratch:
        raise UsageError("Give either --model or --from-scratch, not both.")
    Ledger(out, overwrite).check(out)  # A model is never entered, so never replaced unasked.
    label_options = LabelOptions(
        classes=classes,
        images=images,
        patient_pattern=patient_pattern,
        mid_bone_sources=mid_bone or (),
    )
    label_set = read_label_set(labels, split, "train", label_options)
    typer.echo(account_of(label_set))
    scans = examples(label_set.labels)
    with replacing(out) as scratch:
        if engine == EngineName.CPBT:
            from fetometry.engines.cpbt.training import recipe as cpbt

            cpbt.train(
                scans,
                scratch,
                plane=Settings.of(plane=plane).plane,
                recipe=cpbt.Recipe(seed, full_tree, as_published),
                log=typer.echo,
            )
        elif engine == EngineName.INVARIANT:
            from fetometry.engines.invariant.training import recipe as invariant

            invariant.train(
                scans,
                scratch,
                structure=(structure or "heart").lower(),
                choices=choices,
                is_as_published=as_published,
                seed=seed,
                log=typer.echo,
            )
        else:
            with needs_extra("train"):
                from fetometry.engines.net.training import recipe as net

            start = None if from_scratch else model or SHIPPED / "net.onnx"
            checkpoint = out.with_name(f"{out.name}.checkpoint")
            net.train(
                scans,
                scratch,
                start=start,
                steps=steps,
                seed=seed,
                checkpoint=checkpoint,
                log=typer.echo,
            )
    typer.echo(f"Wrote {out}. Use it with --model {out}")
