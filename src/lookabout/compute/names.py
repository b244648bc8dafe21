"""Keeping several parts' named files or arrays in one mapping."""

from collections.abc import Mapping
from typing import TypeVar

Value = TypeVar("Value")


def in_folder(folder: str, named: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{folder}/{name}": value for name, value in named.items()}


def from_folder(folder: str, named: Mapping[str, Value]) -> dict[str, Value]:
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): named[name] for name in named if name.startswith(prefix)}
