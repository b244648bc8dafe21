"""Photos and items as the operator's JSON has them."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lookabout.building.items import Item
from lookabout.index import Index
from lookabout.server.replies import Place
from lookabout.types import Photo

Id = Annotated[int, Path(ge=1, lt=2**31)]

PAGE = 60


class Given(BaseModel):
    """A request's body whose text is stored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_whole_characters(cls, body: Any) -> Any:
        """JSON can hold half an emoji, as JavaScript cuts text, but no reply could then show it."""
        try:
            json.dumps(body, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError:
            raise ValueError("a text has half of a character; send it whole") from None
        return body


class Changes(Place, Given):
    """What is left out stays, and null removes a fact. `extra` has a table's other columns."""

    label: str | None = None
    title: str | None = None
    category: str | None = None
    sequence: str | None = None
    extra: dict[str, str | None] = Field(default_factory=dict)

    def fields(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"extra"})


class PhotoReply(Place):
    """`name` is its file's, and `label` its item's: the label, or else the title."""

    id: int
    name: str
    label: str | None
    own_label: str | None
    title: str | None
    category: str | None
    extra: Mapping[str, str]
    view_ids: list[int]

    @staticmethod
    def of(index: Index, photo_id: int, photo: Photo) -> "PhotoReply":
        own = {"id": photo_id, "name": os.path.basename(photo.path), "title": photo.title}
        more = {"label": photo.item, "own_label": photo.label, "view_ids": index.view_ids(photo_id)}
        return PhotoReply.model_validate(vars(photo) | own | more)


class ItemReply(BaseModel):
    """Its facts are those of its first photo, whose id it has."""

    id: int
    label: str | None
    title: str | None
    category: str | None
    extra: Mapping[str, str]
    photo_count: int
    photos: list[PhotoReply]

    @staticmethod
    def of(index: Index, item: Item) -> "ItemReply":
        first = item.first
        return ItemReply(
            id=item.id,
            label=first.label,
            title=first.title,
            category=first.category,
            extra=first.extra,
            photo_count=item.count,
            photos=[PhotoReply.of(index, *pair) for pair in item.photos.items()],
        )
