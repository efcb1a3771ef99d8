import json
from typing import Literal, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiforest.model.records import flatten, rebuild


class Part(NamedTuple):
    values: np.ndarray

    def check(self):
        if self.values.ndim != 1:
            raise ValueError("values must be flat")


class Whole(NamedTuple):
    size: int | float | Literal["auto"]
    names: tuple[str | None, ...]
    parts: tuple[Part, ...]
    spare: Part | None


def round_trip(whole):
    arrays = {}
    text = json.dumps(flatten(whole, "whole", arrays), allow_nan=False)
    return rebuild(json.loads(text), Whole, "whole", arrays.pop)


@given(st.integers(-(2**63), 2**63) | st.floats() | st.just("auto"), st.lists(st.none() | st.text()))
def test_values_come_back_with_their_types(size, names):
    whole = Whole(size, tuple(names), (Part(np.arange(3, dtype="u1")), Part(np.ones(0))), None)
    assert repr(round_trip(whole)) == repr(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": True}, "whole.size has the wrong type"),
        ({"size": "manual"}, "whole.size has the wrong type"),
        ({"size": 10**30}, "whole.size is too large"),
        ({"names": (1,)}, "whole.names.0 has the wrong type"),
        ({"parts": (Part(3),)}, "whole.parts.0.values has the wrong type"),
        ({"spare": Whole(1, (), (), None)}, "whole.spare has the wrong type"),
        ({"spare": Part(np.ones((2, 2)))}, "values must be flat"),
    ],
)
def test_what_does_not_match_the_annotations_or_checks_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        round_trip(Whole(1, (), (), None)._replace(**change))
