from pathlib import Path

import numpy as np


def job(*factors, expected=None):
    return {"population": list(factors)} | ({"expected_detections": expected} if expected else {})


def normal(mean=0, sd=1, of="x", expected=None, **more):
    return job({"model": "normal", "of": of, "mean": mean, "sd": sd} | more, expected=expected)


def gaussian_kl(mean, sd, other_mean, other_sd):
    ratio = (sd / other_sd) ** 2
    return (ratio - 1 - np.log(ratio) + ((mean - other_mean) / other_sd) ** 2) / 2


def table(name, **columns):
    Path(name).parent.mkdir(exist_ok=True)
    np.savetxt(name, np.column_stack(list(columns.values())), "%.12g", ",", header=",".join(columns), comments="")
    return name


PAIR_A = [normal(expected=20), normal(0.5, 1.5, expected=24)]
