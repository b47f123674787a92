"""Feature steps, a file per family."""

from oofstack.common.errors import UserError
from oofstack.features.user import user_step
from oofstack.features.user.handover import Shelf
from oofstack.settings.plugins import Call, check_options, import_path, load
from oofstack.training.step import Step

STEPS = {
    "dates": "oofstack.features.dates.DateParts",
    "string_parts": "oofstack.features.strings.StringParts",
    "text": "oofstack.features.text.Terms",
    "categories": "oofstack.features.counts.IntegerCategories",
    "counts": "oofstack.features.counts.Counts",
    "missing": "oofstack.features.counts.MissingPattern",
    "coordinates": "oofstack.features.places.Coordinates",
    "drop": "oofstack.features.selection.Drop",
    "keep": "oofstack.features.selection.Keep",
    "target_encode": "oofstack.features.target_encoding.TargetEncode",
    "text_model": "oofstack.features.text.TextModel",
    "nearby": "oofstack.features.places.Nearby",
    "arithmetic": "oofstack.features.combinations.Arithmetic",
    "group_by": "oofstack.features.combinations.GroupBy",
}
AUTO = ("dates", "string_parts", "text", "categories", "coordinates", "missing", "counts")
"""What the step `auto` stands for."""


def expand(calls: list[Call], where: str) -> list[Call]:
    if any(call.name == "auto" and call.options for call in calls):
        raise UserError(f"{where}: `auto` takes no options. List its steps: {', '.join(AUTO)}.")
    return [step for call in calls for step in (map(Call, AUTO) if call.name == "auto" else [call])]


def make_step(call: Call, where: str, shelf: Shelf) -> Step:
    found = load(import_path(call.name, STEPS | {"auto": ""}, "step", where), where)
    where = f"{where}.{call.name}"
    if isinstance(found, type) and issubclass(found, Step):
        check_options(found, call.options, where)
        return found(**call.options)
    return user_step(found, call.options, where, shelf)
