"""Which models can score a bare matrix of numbers."""

from hiforest.model.cells import CATEGORY, DATE, DURATION, EMPTY, FLAG, NUMBER
from hiforest.model.detector import Model
from hiforest.model.groups import AnyModel, GroupedModel
from hiforest.wording import listed

_HELD = {CATEGORY: "categories", DATE: "dates", DURATION: "durations", EMPTY: "no values"}
_NAMED = 5


def plain_model(model: AnyModel, purpose: str) -> Model:
    """The model itself, or an error that names what keeps it from `purpose`."""
    if isinstance(model, GroupedModel):
        raise ValueError(f"This model cannot {purpose}: it has a forest for each value of {model.by!r}.")
    columns = model.columns
    if columns.direct:
        return model
    faults = [
        f"{name!r} holds {_HELD.get(kind, 'integers too large for a float')}"
        for name, kind, origin in zip(columns.names, columns.kinds, columns.origins, strict=True)
        if origin or kind not in (NUMBER, FLAG)
    ]
    raise ValueError(f"This model cannot {purpose}: {listed(faults, _NAMED)}. Fit it on numbers and booleans alone.")
