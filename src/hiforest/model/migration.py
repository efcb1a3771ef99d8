"""Bring the contents of a model file of an earlier version up to the present one, with the same scores."""

from typing import Any

_COPY_RULE = [0.0, 0.0, 0.0, 1.0, -1.8]


def migrate(contents: Any, version: int) -> None:
    """`contents` is the file's JSON, not yet checked."""
    if version < 2:
        stored = contents["model"]
        for model in [*stored["models"], stored["overall"]] if "overall" in stored else [stored]:
            if near := model["scorer"]["near_anomalies"]:
                oddness, contrast, match, one = near.pop("weights")
                near["rules"] = [[oddness, 0.0, contrast, match, one], *([_COPY_RULE] if match else [])]
                near["damping"] = 1.0
