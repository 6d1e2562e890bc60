"""Runs a model on every .npy file of a folder, across a Ray cluster, and writes each result under the same name.

It joins the cluster that RAY_ADDRESS names, or else starts a local one. Every node must see the model and both folders
at the same paths.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import ray
from ray.util import ActorPool
from tqdm import tqdm

import xgr


class Scorer:
    def __init__(self, model: xgr.Model, results: Path) -> None:
        self.model = model  # It came as a path, and this worker has mapped the file for itself.
        self.results = results

    def score(self, path: Path) -> str | None:
        """Returns why the file was refused, if it was."""
        try:
            np.save(self.results / path.name, self.model.run(np.load(path))[0])
        except (xgr.Error, OSError, ValueError, EOFError) as refusal:
            return f"{path}: {refusal}"
        return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "inputs", "results"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    paths = sorted(args.inputs.glob("*.npy"))
    if not paths:
        parser.error(f"there is no .npy file in {args.inputs}")
    if args.results == args.inputs:
        parser.error("the results would overwrite the inputs")
    try:
        model = xgr.load(args.model, threads=1)
    except xgr.Error as refusal:
        parser.exit(1, f"{refusal}\n")
    args.results.mkdir(parents=True, exist_ok=True)

    ray.init()
    count = min(len(paths), int(ray.cluster_resources()["CPU"]))
    pool = ActorPool([ray.remote(num_cpus=1)(Scorer).remote(model, args.results) for _ in range(count)])
    outcomes = pool.map_unordered(lambda scorer, path: scorer.score.remote(path), paths)
    refusals = [outcome for outcome in tqdm(outcomes, "scoring", total=len(paths)) if outcome]
    print(*refusals, f"{len(paths) - len(refusals)} of {len(paths)} scored by {count} workers", sep="\n")
    return 1 if refusals else 0


if __name__ == "__main__":
    sys.exit(main())
