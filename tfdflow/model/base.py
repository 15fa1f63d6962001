"""Base classes for data models."""

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """Immutable data that may have gained fields since this version: replies, events, jobs."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Declared(Data):
    """Data that a person typed, where an unknown key is a typo."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, serialize_by_alias=True, use_attribute_docstrings=True
    )
