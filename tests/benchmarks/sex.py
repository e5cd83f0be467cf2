"""Sex on Howells' 2,524 real crania with each population left out, beside a plain discriminant.

python -m tests.benchmarks.sex HOWELLS_CRANIA.csv
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import expit

from facemark.analysis.profile.discriminant import Accuracy, Groups, SexFunction, cross_validate
from facemark.analysis.profile.maturity import may_be_immature
from facemark.analysis.profile.reference import howells
from recipes.howells import CODES, read_crania
from tests.analysis.skulls import cranium

SETS = {"21 of FORDISC's": CODES[:21], "GOL XCB ZYB BBH BNL": CODES[:5], "all 56": CODES}


def ours(values, males, populations, unknown):
    return SexFunction.of(Groups.of(values, males, populations)).probability_male(unknown)


def plain(values, males, populations, unknown):
    groups = Groups.of(values, males, 0 * populations)
    weights = np.linalg.solve(groups.scatter / groups.freedom, groups.means[1] - groups.means[0])
    return expit((unknown - groups.means.mean(0)) @ weights)


def words(accuracy):
    return f"{accuracy.called:.1%} called, {accuracy.called_right:.1%} of them rightly"


def main(table):
    real = read_crania(table)
    for title, codes in SETS.items():
        values, males, populations = crania = real.crania(codes)
        print(title, "as reported:", words(cross_validate(*howells().crania(codes))))
        for left, folds in (("populations", populations), ("tenths", np.arange(len(males)) % 10)):
            for method in (ours, plain):
                found = np.empty(len(males))
                for out in (folds == fold for fold in np.unique(folds)):
                    found[out] = method(*(each[~out] for each in crania), values[out])
                sureness = np.maximum(found, 1 - found)
                print(
                    f"  {left} out, {method.__name__}: {words(Accuracy.of(found, males, True))};",
                    f"mean probability of a call {sureness[sureness >= 0.9].mean():.3f}",
                )
    adults = (cranium(dict(zip(CODES, row, strict=True))) for row in real.crania(CODES)[0])
    print(f"No adult is refused as immature, and {sum(map(may_be_immature, adults))} are doubted")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
