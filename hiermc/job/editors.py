"""A JSON Schema of job files, for editors. It is made from the sections and the distributions themselves."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core.core_schema import ModelSchema

from hiermc.job.schema import OWN, OWN_KEYS, JobSection, StudySection
from hiermc.populations import MODELS, Distribution
from hiermc.populations.family import Family

NULL = {"type": "null"}
OWN_MODEL = {"type": "string", "pattern": r"\.py:.", "description": f"Your own, as {OWN}"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        """None stands for a key that is left out. Only some keys may be written with no value."""
        made = super().model_schema(schema)
        for key, field in made["properties"].items():
            forms = [form for form in field.pop("anyOf", []) if form != NULL]
            if field.get("default", 0) is None:
                del field["default"]
            if key in schema["cls"].may_be_empty:
                made["properties"][key] = {"anyOf": [*(forms or [field]), NULL]}
            else:
                field |= {"anyOf": forms} if len(forms) > 1 else next(iter(forms), {})
        return made


def job_schema() -> dict[str, Any]:
    """The schema, as plain data. It knows keys and types; `check` also knows what the values mean."""
    roots: Any = [(JobSection, "validation"), (StudySection, "validation")]
    sections = models_json_schema(roots, ref_template="#/definitions/{model}", schema_generator=_Generator)[1]["$defs"]
    job, measured = sections.pop("JobSection"), sections["MeasuredSection"]
    job["properties"]["study"] = {"anyOf": [{"$ref": "#/definitions/StudySection"}, NULL]}
    measured["type"] = ["object", "null"]  # a bare `x:` takes every default
    built_in = {"enum": [name for name in OWN_KEYS if name != OWN]}
    sections["SourcesSection"]["properties"]["likelihood"] = {"anyOf": [built_in, OWN_MODEL]}
    distribution = sections["DistributionSection"]
    named = [{"const": name, "description": model.description()} for name, model in MODELS.items()]
    distribution["properties"]["model"] = {"anyOf": [*named, OWN_MODEL]}
    distribution["allOf"] = [
        {"if": {"properties": {"model": {"const": name}}, "required": ["model"]}, "then": _slots(model)}
        for name, model in MODELS.items()
    ]
    del distribution["description"]
    return {"$schema": "http://json-schema.org/draft-07/schema#", **job, "title": "hiermc job", "definitions": sections}


def _slots(model: type[Distribution]) -> dict[str, Any]:
    domains, defaults = getattr(model, "domains", {}), getattr(model, "defaults", {})
    slots: dict[str, Any] = {}
    for name in (*model.required, *model.optional):
        slots[name] = {
            "type": ["number", "string"] + ["array"] * (not issubclass(model, Family)),
            "description": model.description(),
        }
        if name in domains:
            slots[name]["description"] += f". {name} must be {domains[name].description}"
        if name in defaults:
            slots[name]["description"] += f", and is {defaults[name]} by default"
    return {
        "properties": {"model": {}, "of": {}, **slots},
        "required": [*model.required],
        "additionalProperties": False,
    }
