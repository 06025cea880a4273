"""Fit NGBoost with a normal distribution, for paper.R.

Usage: python rival-ngboost.py FOLDER

FOLDER holds train.csv, validation.csv and test.csv, all numbers, with the
target in the last column. The script adds each test row's mean and standard
deviation, as normals.csv.
"""

import sys
from pathlib import Path

import numpy as np
from ngboost import NGBRegressor
from sklearn.tree import DecisionTreeRegressor

DEPTHS = (3, 8)


def fit(depth, train, validation):
    """Stop on the validation rows."""
    tree = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=20, random_state=1)
    model = NGBRegressor(
        Base=tree, n_estimators=500, learning_rate=0.04, minibatch_frac=0.5,
        random_state=1, verbose=False,
    )
    return model.fit(*train, *validation, early_stopping_rounds=20)


def main(folder):
    def read(name):
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        return table[:, :-1], table[:, -1]

    def normals(model, inputs):
        return model.pred_dist(inputs, max_iter=model.best_val_loss_itr + 1)

    train, validation, test = map(read, ("train", "validation", "test"))
    best = max(
        (fit(depth, train, validation) for depth in DEPTHS),
        key=lambda model: normals(model, validation[0]).logpdf(validation[1]).mean(),
    )
    found = normals(best, test[0]).params
    np.savetxt(folder / "normals.csv", np.c_[found["loc"], found["scale"]], delimiter=",")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
