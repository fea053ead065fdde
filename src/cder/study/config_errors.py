"""Pydantic's findings in words that say what to type instead."""

from collections.abc import Iterator

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cder.study.problems import closest, quote


def sections_of(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """The fields that are groups of settings themselves."""
    return {
        name: type(default)
        for name, field in model.model_fields.items()
        if isinstance(default := field.get_default(call_default_factory=True), BaseModel)
    }


def explain(error: ValidationError, model: type[BaseModel]) -> list[tuple[tuple[str, ...], str]]:
    """The path of each faulty key, with one message."""
    messages: dict[tuple[str, ...], str] = {}
    for details in error.errors():
        path, section = _locate(details, model)
        messages.setdefault(path, _message(details, path[-1], section, model))
    return list(messages.items())


def _locate(
    details: ErrorDetails, model: type[BaseModel]
) -> tuple[tuple[str, ...], type[BaseModel]]:
    """The key as the user wrote it, without list positions and union members, and its section."""
    path: list[str] = []
    for part in map(str, details["loc"]):
        path.append(part)
        if part in sections_of(model):
            model = sections_of(model)[part]
        elif path != ["experiments"]:
            break
    return tuple(path), model


def _message(
    details: ErrorDetails, key: str, section: type[BaseModel], root: type[BaseModel]
) -> str:
    kind, given = details["type"], details["input"]
    if kind == "float_parsing" or (kind == "extra_forbidden" and key.isdecimal()):
        return "write one number, with a decimal point and no unit, such as 0.5."
    if kind == "extra_forbidden":
        return f"unknown key. {_suggestion(key, section, root)}"
    if kind == "missing":
        return "the list is too short. See the config reference in the manual for its length."
    rule = details["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
    if kind in ("model_type", "dict_type"):
        rule = "it must be a group of `key: value` lines, indented below it"
    elif kind in ("list_type", "tuple_type"):
        rule = f"it must be a list in square brackets, such as [{str(given)[:60]}]"
    elif kind == "string_type" and given is not None:
        rule = "it must be text; put it in quotes"
    elif isinstance(given, dict):
        return f"{rule.rstrip('.')}."
    shown = "an empty value" if given is None else quote(given)
    return f"{shown} is not allowed: {rule.rstrip('.')}."


def _suggestion(key: str, section: type[BaseModel], root: type[BaseModel]) -> str:
    everywhere = list(_all_keys(root))
    placed = [path for path in everywhere if key in (path, path.rpartition(".")[2])]
    near = closest(key, section.model_fields)
    if placed and key.casefold() != near:
        nested = " (as a line indented below its section)" if "." in placed[0] else ""
        return f"Did you mean {' or '.join(f'`{path}`' for path in placed)}{nested}?"
    near = near or closest(key, everywhere, cutoff=0.6)
    if near:
        return f"Did you mean `{near}`?"
    return f"Delete it, or use one of {', '.join(section.model_fields)}."


def _all_keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    yield from (prefix + name for name in model.model_fields)
    for name, section in sections_of(model).items():
        yield from _all_keys(section, f"{prefix}{name}.")
