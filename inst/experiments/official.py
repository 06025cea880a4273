"""Time an installed copy of the official Python package, for benchmark.R.

Usage: python official.py FOLDER

FOLDER holds train.csv and test.csv, with the target in the last column. The
script adds predictions.csv and timings.csv to it.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from nrgboost import Dataset, NRGBooster

SAMPLED_ROWS = 300


def read_tables(folder):
    """Read both tables so that their factors share one set of levels."""
    parts = {name: pd.read_csv(folder / f"{name}.csv") for name in ("train", "test")}
    both = pd.concat(parts)
    for name in both.select_dtypes("object"):
        both[name] = both[name].astype("category")
    return both.loc["train"], both.loc["test"]


def timed(timings, task, rows, work):
    """Run work(), append what it cost to timings, and return its result."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    timings.append(
        {
            "task": task,
            "rows": rows,
            "cpu": time.process_time() - cpu,
            "wall": time.perf_counter() - wall,
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
    )
    return result


def main(folder):
    train, test = read_tables(folder)
    target = train.columns[-1]
    timings = []
    # A tiny fit first, so that just-in-time compilation is not charged to it.
    NRGBooster.fit(Dataset(train), {"num_trees": 3, "num_threads": 1}, seed=1)
    settings = {"num_trees": 200, "max_leaves": 256, "shrinkage": 0.15, "num_threads": 1}
    model = timed(
        timings, "fit", len(train), lambda: NRGBooster.fit(Dataset(train), settings, seed=1)
    )
    predictions = timed(timings, "predict", len(test), lambda: model.predict(test, target))
    timed(
        timings, "simulate", SAMPLED_ROWS, lambda: model.sample(SAMPLED_ROWS, num_threads=1, seed=1)
    )
    np.savetxt(folder / "predictions.csv", predictions, delimiter=",")
    pd.DataFrame(timings).to_csv(folder / "timings.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
