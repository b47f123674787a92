"""The user's own functions and scikit-learn transformers as steps."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from oofstack.common.errors import UserError
from oofstack.features.user.cross_fitting import CrossFitted
from oofstack.features.user.functions import Function, function_encoder
from oofstack.features.user.handover import Bound, Shelf
from oofstack.features.user.transformers import Transformer, needs_target
from oofstack.settings.plugins import check_options, parameters
from oofstack.training.step import Step


def user_step(found: Any, options: Mapping[str, Any], where: str, shelf: Shelf) -> Step:
    options = dict(options)
    tables = options.pop("tables", {})
    if not isinstance(tables, dict):
        raise UserError(f"{where}: write `tables: {{argument: file.csv}}`.")
    if isinstance(found, type):
        columns = None if "columns" in parameters(found) else options.pop("columns", None)
        check_options(found, [*options, *tables], where)
        transformer = Transformer(Bound(found, options, tables, shelf), columns)
        return CrossFitted(transformer.for_labels) if needs_target(found) else transformer
    sees_target = parameters(found)[1:2] == ["y"]
    check_options(found, [*options, *tables], where, positional=3 if sees_target else 1)
    function = Bound(found, options, tables, shelf)
    return CrossFitted(partial(function_encoder, function)) if sees_target else Function(function)
