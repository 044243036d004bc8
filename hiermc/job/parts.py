"""From the checked sections of a job to the parts of a Model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, suggest, under
from hiermc.job.document import Document
from hiermc.job.schema import (
    INJECTION_KEYS,
    OWN_KEYS,
    DistributionSection,
    JobSection,
    SelectionSection,
    SourcesSection,
)
from hiermc.likelihoods import Gaussian, Likelihood, Measured, Samples
from hiermc.model import Selection, Simulation, select_rows
from hiermc.own import OwnLikelihood, own_distribution
from hiermc.own.references import names_code, resolve
from hiermc.populations import MODELS, Product
from hiermc.readers import read_catalogue
from hiermc.slots import Expression

Reader = Callable[[Path], Catalogue]


class Parts(NamedTuple):
    """The arguments of Model."""

    sources: Any
    likelihood: Likelihood
    population: list[Any]
    priors: dict[str, Any]
    truth: dict[str, Any]
    selection: Selection | None
    derived: dict[str, Any] | None = None


def model_parts(job: JobSection, document: Document, reader: Reader = read_catalogue) -> Parts:
    """The catalogue is read last, so that a slip in the job is reported without that wait."""
    population = build_distributions(job.population, document, ("population",))
    priors = {name: _prior(prior, name, document) for name, prior in job.priors.items()}
    likelihood = _likelihood(job.sources, document)
    selection = _selection(job.selection, document, population, priors) if job.selection else None
    if job.sources.likelihood == "samples":
        sources: Any = _samples(job.sources, document, population, priors)
    else:
        sources = _sources(job.sources, document, reader)
    return Parts(sources, likelihood, population, priors, job.truth or {}, selection, job.derived)


def _wanted(population: list[Any], priors: dict[str, Any]) -> dict[str, Any]:
    """The population's parameters, and the other names in its slots, which may be columns."""
    with under("population"):
        product = Product(population)
    whole = {given.text for _, given in product.slots() if isinstance(given, Expression)}
    return {"parameters": product.of, "optional": sorted((product.needs | whole) - priors.keys())}


def _samples(sources: SourcesSection, document: Document, population: list[Any], priors: dict[str, Any]) -> Catalogue:
    from hiermc.readers.samples import read_samples

    keys = sources.model_dump(include={"columns", *OWN_KEYS["samples"]}, exclude_none=True) | _wanted(
        population, priors
    )
    with under("sources"):
        return read_samples(document.path("sources", "file"), **keys)


def _selection(
    selection: SelectionSection, document: Document, population: list[Any], priors: dict[str, Any]
) -> Selection:
    if not selection.injections:
        return Selection(selection.min_snr, selection.measured)
    from hiermc.readers.injections import read_injections

    keys = selection.model_dump(include=set(INJECTION_KEYS)) | _wanted(population, priors)
    with under("selection"):
        injections = read_injections(document.path("selection", "injections"), **keys)
    return Selection(selection.min_snr, selection.measured, injections=injections)


def _prior(prior: Any, name: str, document: Document) -> Any:
    if isinstance(prior, DistributionSection):
        return build_distributions(prior, document, ("priors", name))
    return tuple(prior) if isinstance(prior, list) else prior


def build_distributions(given: Any, document: Document, key: Key) -> Any:
    """The distribution of a section, or lists of them for lists of sections."""
    if isinstance(given, list):
        return [build_distributions(item, document, (*key, index)) for index, item in enumerate(given)]
    if names_code(given.model):
        make: Any = partial(own_distribution, _code(given.model, document, *key, "model"))
    elif not (make := MODELS.get(given.model)):
        raise InputError(f"there is no model '{given.model}'.{suggest(given.model, MODELS)}", (*key, "model"))
    keywords = {name: value for name, value in given if name != "model" and value is not None}
    if given.components is not None:
        keywords["components"] = build_distributions(given.components, document, (*key, "components"))
    with under(*key):
        return make(**keywords)


def _code(text: str, document: Document, *key: str | int) -> Any:
    with under(*key):
        return resolve(text, document.origin(key).folder)


def _likelihood(sources: SourcesSection, document: Document) -> Likelihood:
    if names_code(sources.likelihood):
        target = _code(sources.likelihood, document, "sources", "likelihood")
        return OwnLikelihood(target, sources.parameters, sources.allow_empty or ())
    if sources.likelihood == "lisa":
        from hiermc.likelihoods.lisa import Lisa
        from hiermc.readers.tdi import read_tdi

        keywords = sources.model_dump(include=set(OWN_KEYS["lisa"]), exclude_none=True)
        if sources.data:
            with under("sources", "data"):
                keywords["data"] = read_tdi(document.path("sources", "data"))
        return Lisa(**keywords)
    if sources.likelihood == "samples":
        return Samples(sources.sample_prior, sources.name, sources.weight, sources.cosmology)
    measured = {}
    for name, section in (sources.measured or {}).items():
        with under("sources", "measured", name):
            measured[name] = Measured(**section.model_dump(exclude_none=True))
    return Gaussian(measured, sources.fisher)


def _sources(sources: SourcesSection, document: Document, reader: Reader) -> Catalogue | Simulation:
    def read(*key: str) -> Catalogue:
        with under("sources", *key):
            catalogue = reader(document.path("sources", *key))
        with under("sources", "columns"):
            catalogue = catalogue.renamed(sources.columns) if sources.columns else catalogue
        with under("sources", "where"):
            # True values to inject are the sources, and `like` then only lends them errors.
            lends = key[-1] == "like" and sources.simulate and sources.simulate.file
            return select_rows(catalogue, sources.where) if sources.where and not lends else catalogue

    if not (simulate := sources.simulate):
        return read("file")
    tables: dict[str, Any] = {key: read("simulate", key) for key in ("like", "file") if getattr(simulate, key)}
    return Simulation(**dict(simulate) | tables)
