"""Feature steps, a file per family."""

from oofstack.common.errors import UserError
from oofstack.features.adapters import adapt
from oofstack.settings.family import Family
from oofstack.settings.fields import Call
from oofstack.training.step import Step

STEPS = Family(
    "step",
    Step,
    {
        "dates": "oofstack.features.dates.DateParts",
        "string_parts": "oofstack.features.strings.StringParts",
        "text": "oofstack.features.text.Terms",
        "categories": "oofstack.features.counts.IntegerCategories",
        "counts": "oofstack.features.counts.Counts",
        "missing": "oofstack.features.counts.MissingPattern",
        "group_size": "oofstack.features.group_size.GroupSize",
        "coordinates": "oofstack.features.places.Coordinates",
        "join": "oofstack.features.join.Join",
        "aggregate": "oofstack.features.aggregate.Aggregate",
        "embed": "oofstack.features.embedding.Embed",
        "history": "oofstack.features.history.SeriesHistory",
        "in_advance": "oofstack.features.in_advance.InAdvance",
        "holidays": "oofstack.features.in_advance.Holidays",
        "lead": "oofstack.features.in_advance.Lead",
        "strongest": "oofstack.features.strongest.Strongest",
        "drop": "oofstack.features.selection.Drop",
        "keep": "oofstack.features.selection.Keep",
        "target_encode": "oofstack.features.target_encoding.TargetEncode",
        "every_key": "oofstack.features.every_key.EveryKey",
        "codes": "oofstack.features.codes.Codes",
        "distances": "oofstack.features.distances.Distances",
        "text_model": "oofstack.features.text.TextModel",
        "nearby": "oofstack.features.places.Nearby",
        "arithmetic": "oofstack.features.combinations.Arithmetic",
        "group_by": "oofstack.features.combinations.GroupBy",
    },
    adapt,
)
AUTO = ("dates", "string_parts", "text", "categories", "coordinates", "missing", "counts")
"""What the step `auto` stands for."""


def expand(calls: list[Call], where: str) -> list[Call]:
    if any(call.name == "auto" and call.options for call in calls):
        raise UserError(f"{where}: `auto` takes no options. List its steps: {', '.join(AUTO)}.")
    return [step for call in calls for step in (map(Call, AUTO) if call.name == "auto" else [call])]
