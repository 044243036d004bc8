"""The structure of a job: its keys and their types. What the values mean is checked by the layers that use them."""

from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal, Self, Union

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    create_model,
    model_validator,
)

from hiermc.errors import InputError, suggest
from hiermc.likelihoods.sample_priors import MISSING_PRIOR
from hiermc.own.references import names_code
from hiermc.settings import Settings

FORM = "form:"
"""Starts the name of each form that a value may take, which pydantic puts among the keys of an error's place."""


def one_of(expected: str, **forms: Any) -> Any:
    """A union whose form the value's type chooses (float, str, list or dict), so that a mistake gives one error."""

    def form(value: Any) -> str:
        return FORM + ("dict" if isinstance(value, BaseModel) else type(value).__name__.replace("int", "float"))

    choices = tuple(Annotated[annotation, Tag(FORM + name)] for name, annotation in forms.items())
    choice = Discriminator(form, custom_error_type="form", custom_error_message=expected)
    return Annotated[Union[choices], choice]  # noqa: UP007


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _pair(bounds: list[Any]) -> list[Any]:
    if len(bounds) != 2:
        raise InputError(f"a uniform prior is two numbers, [low, high], not {len(bounds)}.")
    return bounds


def _positive(number: float) -> float:
    if not 0 < number < float("inf"):
        raise InputError(f"expected a finite number above 0, not {number:g}.")
    return number


Positive = Annotated[float, AfterValidator(_positive)]
Whole = Annotated[int, BeforeValidator(_whole)]
Text = Annotated[str, Field(min_length=1)]
Slot: Any = one_of("a number or a name", float=float, str=Text)
Errors: Any = one_of("a number or a name", float=float, str=Text, list=list[Slot])
Names: Any = one_of("a name or a list of names", str=Text, list=list[Text])
Numbers: Any = one_of("a number or a list of numbers", float=float, list=list[float])


class Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", validate_default=True, defer_build=True)
    may_be_empty: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, given: Any) -> Any:
        """Runs first, so that a misspelt key is reported rather than the key that is then missing."""
        if not isinstance(given, dict):
            return given
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key, value in given.items():
            if value is None and ":" in key:
                raise InputError("needs a space after the colon.", (key,))
            if key not in valid and cls.model_config["extra"] == "forbid":
                raise InputError(f"unknown key.{suggest(key, valid)}", (key,))
            if value is None and key not in cls.may_be_empty:
                raise InputError("has no value. Give it one, or remove the key.", (key,))
        return {key: value for key, value in given.items() if value is not None}


class DistributionSection(Section):
    """Its other keys are the slots of the model that it names."""

    model_config = ConfigDict(extra="allow")

    model: Text
    of: Names | None = None
    components: "list[Component] | None" = None


Component: Any = one_of("a distribution or a list of them", dict=DistributionSection, list=list[DistributionSection])
Prior: Any = one_of(
    "[low, high], a distribution or a number",
    list=Annotated[list[float], BeforeValidator(_pair), Field(json_schema_extra={"minItems": 2, "maxItems": 2})],
    dict=DistributionSection,
    float=float,
)


class MeasuredSection(Section):
    value: Text | None = None
    error: Errors | None = None
    offset: Slot | None = None
    coordinate: Literal["linear", "inverse", "log", "log10"] = Field("linear", alias="in")
    unit: Literal["deg", "rad"] | None = None
    limit: Text | None = None


class SimulateSection(Section):
    n: Whole | None = None
    n_total: Whole | None = None
    file: Text | None = None
    seed: Whole = 0
    noise: bool = True
    like: Text | None = None


MeasuredOrEmpty = Annotated[MeasuredSection, BeforeValidator(lambda given: {} if given is None else given)]
Mission: Any = one_of("a mission's name or its values", str=Text, dict=dict[str, Slot])
OWN = "FILE.py:NAME"
_FISHER = ("fisher", "fisher_covariance")
OWN_KEYS = {
    "gaussian": ("measured", *_FISHER),
    "lisa": ("data", "mission", "years", "channels", "confusion", "nodes", "noise_scale", *_FISHER),
    "samples": ("sample_prior", "name", "layout", "label", "weight", "cosmology"),
    OWN: ("parameters", "allow_empty"),
}
"""The keys of `sources` that belong to each likelihood."""


class SourcesSection(Section):
    may_be_empty = ("columns", "fisher")

    file: Text | None = None
    simulate: SimulateSection | None = None
    likelihood: Text = Field("gaussian", examples=list(OWN_KEYS))
    columns: dict[str, Text] | None = None
    where: Text | None = None
    measured: dict[str, MeasuredOrEmpty] | None = None
    fisher: dict[str, Literal["linear", "inverse"]] | None = None
    fisher_covariance: Literal["following", "fixed"] | None = None
    mission: Mission | None = None
    years: float | None = None
    channels: list[Text] | None = None
    confusion: bool | None = None
    nodes: Whole | None = None
    noise_scale: Slot | None = None
    data: Text | None = None
    sample_prior: Text | None = None
    name: Text | None = None
    layout: Literal["long", "row_per_source", "file_per_source"] | None = None
    label: Names | None = None
    weight: Text | None = None
    cosmology: Text | None = None
    parameters: dict[str, dict[str, Slot]] | None = None
    allow_empty: list[Text] | None = None

    @model_validator(mode="after")
    def check_one_source(self) -> Self:
        kind = OWN if names_code(self.likelihood) else self.likelihood
        if kind not in OWN_KEYS:
            raise InputError(f"cannot be the text {kind[:60]!r}.{suggest(kind, OWN_KEYS)}", ("likelihood",))
        if self.likelihood == "samples" and (self.simulate or not self.file):
            cause = (
                "needs a file of posterior samples. It has no model of the measurement, so nothing can be simulated."
            )
            raise InputError(f"likelihood: samples {cause}", ("simulate",) if self.simulate else ())
        if self.file and self.simulate:
            raise InputError("has both file and simulate. Remove one, for example with --set sources.simulate=null.")
        if not self.file and not self.simulate:
            raise InputError("needs either file: CATALOGUE or simulate: {n: 1000}.")
        for likelihood, keys in OWN_KEYS.items():
            for key in keys:
                if getattr(self, key) is not None and key not in OWN_KEYS[kind]:
                    raise InputError(f"belongs to likelihood: {likelihood}, but this is {self.likelihood}.", (key,))
        if self.likelihood == "gaussian" and self.fisher_covariance == "following":
            raise InputError("can follow the truth only with likelihood: lisa.", ("fisher_covariance",))
        if self.likelihood == "gaussian" and self.measured is None:
            raise InputError("is missing. It says how each source parameter was measured.", ("measured",))
        if self.likelihood == "samples" and self.sample_prior is None:
            raise InputError(MISSING_PRIOR, ("sample_prior",))
        for key, verb in (("columns", "rename"), ("where", "choose rows of")):
            if getattr(self, key) and self.simulate and not (self.simulate.like or self.simulate.file):
                raise InputError(f"has no catalogue to {verb}: that needs file or simulate.like.", (key,))
        if self.where and self.likelihood == "samples":
            raise InputError("chooses sources, but the rows of this file are samples.", ("where",))
        return self


_settings: dict[str, Any] = {
    field.name: (Whole if field.type is int else field.type, field.default) for field in fields(Settings)
}
SamplerSection: Any = create_model("SamplerSection", __base__=Section, **_settings)


INJECTION_KEYS = ("columns", "draw_density", "generated", "years", "bounds", "ifar", "snr")


class SelectionSection(Section):
    min_snr: float | None = None
    measured: dict[str, list[float | None]] | None = None
    injections: Text | None = None
    columns: dict[str, Text] | None = None
    draw_density: Text | None = None
    generated: float | None = None
    years: float | None = None
    bounds: dict[str, list[float]] | None = None
    ifar: float | None = None
    snr: float | None = None

    @model_validator(mode="after")
    def check_injection_keys(self) -> Self:
        for key in INJECTION_KEYS:
            if getattr(self, key) is not None and not self.injections:
                raise InputError("describes injections, but there is no injections: FILE.", (key,))
        return self


class JobSection(Section):
    may_be_empty = ("selection", "derived", "truth", "sampler", "output", "study")

    sources: SourcesSection
    population: list[DistributionSection]
    priors: dict[str, Prior]
    selection: SelectionSection | None = None
    derived: dict[str, Slot] | None = None
    truth: dict[str, Numbers] | None = None
    expected_detections: Positive | None = None
    """The Poisson mean, which only `hiermc compare` uses."""
    sampler: SamplerSection = {}
    output: Text | None = None
    study: Any = None
    """A StudySection, which only `hiermc study` checks."""


class StudySection(Section):
    may_be_empty = ("vary", "simulate_with", "fit_with")

    realisations: Whole
    truth: Literal["fixed", "prior"] = "fixed"
    vary: dict[str, Any] = {}
    simulate_with: dict[str, Any] = {}
    fit_with: dict[str, Any] = {}
