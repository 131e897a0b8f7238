"""Train the classifier, and write its weights to OUTPUT/weights.c and OUTPUT/weights.bin."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path


def main() -> None:
    # Workers import this module too, and need no PyTorch.
    from training.export import format_source
    from training.trainer import Recipe, train

    parser = ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="also holds the checkpoint")
    parser.add_argument("--data", type=Path, help="real video; without it, only generated scenes")
    parser.add_argument("--exclude-fold", type=int, choices=(0, 1), help="leave these clips out")
    parser.add_argument("--initial-checkpoint", help="fine-tune the network of this checkpoint.pt")
    parser.add_argument("--cache", type=Path, default=Path("build/frames"), help="of decoded video")
    parser.add_argument("--workers", type=int, default=2, help="processes that run episodes")
    names = ("seed", "rounds", "episodes", "steps", "batch_size")
    for name in names:
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=int, default=getattr(Recipe, name), help="(%(default)s)")
    options = parser.parse_args()
    settings = {name: getattr(options, name) for name in (*names, "initial_checkpoint")}
    recipe = Recipe(
        **settings, excluded_fold=options.exclude_fold, uses_real_data=bool(options.data)
    )
    weights = train(recipe, options.data, options.output, options.cache, options.workers)
    (options.output / "weights.c").write_text(format_source(weights, parser.prog))


if __name__ == "__main__":
    main()
