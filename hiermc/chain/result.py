"""What `hiermc.run` and `hiermc.load` return."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiermc.arrays import Array
from hiermc.chain import layouts
from hiermc.chain.record import Record
from hiermc.chain.storage import read
from hiermc.errors import InputError, suggest
from hiermc.files import user_path

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure


class Result:
    """The posterior of one run. `path` is its chain file, if it has one."""

    def __init__(self, record: Record, path: Path | None = None) -> None:
        self.record, self.path = record, path

    @property
    def names(self) -> tuple[str, ...]:
        """The hyper-parameters that were sampled."""
        return self.record.names

    @property
    def converged(self) -> bool:
        return self.record.summary["converged"]

    def __getitem__(self, name: str) -> Array:
        """All draws of a hyper-parameter, flat. The same index in each name's array is one joint draw."""
        if name not in self.names and name in self.record.sources.mean:
            raise KeyError(f"'{name}' is a source parameter: use source_draws('{name}') or sources().")
        _require(name, self.names, "hyper-parameter")
        return self.record.draws[..., self.names.index(name)].flatten()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def summary(self) -> dict[str, Any]:
        """The estimates and the verdict, as `hiermc summary --json` prints them."""
        return deepcopy(self.record.summary)

    def sources(self) -> "Table":
        """A row for each source, in the catalogue's order: any name, means, sds, memberships and turnover."""
        from astropy.table import Table

        sources = self.record.sources
        columns: dict[str, Any] = {"name": list(self.record.source_names)} if self.record.source_names else {}
        for name in sources.mean:
            columns |= {f"{name}_mean": sources.mean[name], f"{name}_sd": sources.sd[name]}
        columns |= {f"p_{label}": probability for label, probability in sources.membership.items()}
        return Table(columns | {"turnover": sources.turnover})

    def source_draws(self, name: str) -> Array:
        """The draws of a source parameter that were kept, (draw, source)."""
        _require(name, self.record.sources.draws, "source parameter with stored draws")
        return self.record.sources.draws[name].copy()

    def per_draw(self, name: str) -> Array:
        """`variance_of_samples`, `variance_of_injections`, `detected_fraction` or `rate`, in the order of the draws."""
        _require(name, self.record.per_draw, "stored quantity")
        return self.record.per_draw[name].flatten()

    def rate_evolution(self) -> tuple[Array, Array]:
        """Redshifts, and the merger rate there in Gpc⁻³ yr⁻¹ for evenly spaced draws, (draw, redshift)."""
        rate = self.record.require_rate()
        return rate.grid.copy(), rate.density.copy()

    def to_popsummary(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the draws, and the population and rate on grids, as a popsummary file."""
        from hiermc.chain.popsummary import write_popsummary

        path = user_path(path)
        if self.path and path.exists() and self.path.exists() and path.samefile(self.path):
            raise InputError(f"{path} is the chain file itself. Choose another name.")
        write_popsummary(self.record, path, overwrite)

    def corner(self) -> "Figure":
        """The corner plot of the hyper-parameters."""
        from hiermc import plots

        return plots.corner(self.record)

    def plot(self, folder: str | Path) -> list[Path]:
        """Write every plot into `folder`, and return the files."""
        from hiermc import plots

        return plots.save_all(self.record, folder)

    def to_arviz(self) -> Any:
        """The hyper-parameters as ArviZ's InferenceData (a DataTree from ArviZ 1.0 on), with ensembles as chains."""
        try:
            import arviz
        except ImportError as error:
            raise ImportError("to_arviz() needs ArviZ: pip install 'hiermc[arviz]'") from error
        self.record.require_draws()
        groups: Any = {"posterior": {label: draws.copy() for label, draws in layouts.posterior(self.record).items()}}
        return arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)

    def __repr__(self) -> str:
        from hiermc.chain.report import as_text

        return as_text(self.record.summary)

    def _repr_html_(self) -> str:
        from hiermc.chain.html import as_html
        from hiermc.chain.report import render

        return as_html(render(self.record.summary))


def load(path: str | Path) -> Result:
    """The result in a chain file, which may belong to a run that is still going."""
    return Result(read(path := user_path(path)), path)


def _require(name: str, known: Collection[str], kind: str) -> None:
    if name not in known:
        raise KeyError(f"There is no {kind} named '{name}'.{suggest(str(name), known)}")
