"""What every section of the schema is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]
Triple = Annotated[list[float], Field(min_length=3, max_length=3)]


class Section(BaseModel):
    """A group of parameters. It refuses unknown names and non-finite numbers, and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def structural(default: Any, description: str, **bounds: Any) -> Any:
    """A parameter that is read once, at configure time. A default of `...` makes it required."""
    return Field(default, description=description, json_schema_extra={"tunable": False}, **bounds)


def tunable(default: Any, description: str, **bounds: Any) -> Any:
    """A parameter that may change while the controller runs."""
    return Field(default, description=description, json_schema_extra={"tunable": True}, **bounds)
