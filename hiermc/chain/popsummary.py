"""A record in the LIGO-Virgo-KAGRA collaboration's popsummary layout."""

from pathlib import Path

import h5py
import numpy as np

from hiermc.arrays import evenly
from hiermc.chain import layouts
from hiermc.chain.record import Curve, Record
from hiermc.chain.storage import writing_hdf5
from hiermc.files import refuse_existing


def write_popsummary(record: Record, path: Path, overwrite: bool) -> None:
    record.require_draws()
    refuse_existing(path, overwrite)
    columns = dict(zip(record.names, record.draws.reshape(-1, len(record.names)).T, strict=True))
    count, curves = record.log_prob.size, dict(record.curves)
    if record.rate:
        today = columns["merger_rate" if "rate" in columns else "rate"] = record.per_draw["rate"].ravel()
        for name, curve in curves.items():
            curves[name] = Curve(curve.grid, curve.density * today[evenly(count, len(curve.density)), None])
        curves[record.redshift] = record.rate
    texts = {
        "hyperparameters": columns,
        "events": record.source_names or map(str, range(1, record.summary["sources"] + 1)),
        "event_parameters": record.sources.mean,
        "model_names": record.models,
    }
    # The oldest HDF5 layout has no room in an attribute for over 4000 names.
    with writing_hdf5(path, libver=("v108", "latest")) as file:
        file.attrs.update({key: np.array(list(names), h5py.string_dtype()) for key, names in texts.items()})
        file.attrs["converged"] = record.summary["converged"]
        file.create_group("prior")
        file["posterior/hyperparameter_samples"] = np.column_stack(list(columns.values()))
        for name, label in layouts.labels(curves).items():
            group, curve = file.create_group(f"posterior/rates_on_grids/{label}"), curves[name]
            group["positions"], group["rates"] = curve.grid[None], curve.density.astype(float)
            group.attrs["parameters"] = np.array([name], h5py.string_dtype())
            group.attrs["hyperparameter_sample_idx_map"] = evenly(count, len(curve.density))
