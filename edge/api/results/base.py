"""What every result's model has in common."""

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    # A later release may add fields. One with a default may be left out of an answer.
    model_config = ConfigDict(extra="allow", defer_build=True, use_attribute_docstrings=True)


class Page(Result):
    next: int | None
    """Pass it back for the next page. Null on the last."""


Interval = tuple[float, float]
Triple = tuple[float, float, float]
