"""The schema as a list of dotted names, each with its type, range and description."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from phyz_ros.params.schema import Params

ENTRY = "NAME"
CONTACT_ORDER = "contacts.names"
_KINDS = {"boolean": bool, "integer": int, "number": float, "string": str}


@dataclass(frozen=True)
class Spec:
    """One parameter. `kind` is the type of its value or, for a list, of its items."""

    description: str
    kind: type
    is_list: bool = False
    tunable: bool = False
    optional: bool = False  # it may be unset, which is None
    required: bool = False
    default: Any = None
    minimum: float | None = None  # `allowed` says whether a bound itself is allowed
    maximum: float | None = None
    allowed: str = ""  # the range or the choices, in words


@dataclass(frozen=True)
class Group:
    """The parameters of one section, or of each entry of a map such as `tasks.NAME`."""

    path: tuple[str, ...]
    description: str
    specs: dict[str, Spec]
    variant: str | None = None  # the `type` of the entries that it describes, if they differ


@cache
def groups() -> tuple[Group, ...]:
    """Every group, in the order of the schema."""
    schema = Params.model_json_schema()
    return tuple(_groups(schema, (), schema["$defs"]))


def _groups(
    node: dict[str, Any], path: tuple[str, ...], models: dict[str, Any], variant: str | None = None
) -> Iterator[Group]:
    specs, below = {}, []
    for name, field in node["properties"].items():
        entry = field.get("additionalProperties")
        inner, where = (entry, (*path, name, ENTRY)) if entry else (field, (*path, name))
        if "discriminator" in inner:
            named = {ref: tag for tag, ref in inner["discriminator"]["mapping"].items()}
            below += [(one["$ref"], where, named[one["$ref"]]) for one in inner["oneOf"]]
        elif "$ref" in inner:
            below.append((inner["$ref"], where, None))
        else:
            specs[name] = _spec(field, name in node.get("required", ()))
    yield Group(path, " ".join(node.get("description", "").split()), specs, variant)
    for reference, where, tag in below:
        if where == ("contacts", ENTRY):
            order = Spec("The candidate contacts, in order.", str, is_list=True, default=[])
            yield Group(("contacts",), "The contact set.", {"names": order})
        yield from _groups(models[reference.rpartition("/")[2]], where, models, tag)


def _spec(field: dict[str, Any], required: bool) -> Spec:
    options = field.get("anyOf", [])
    field = {**field, **next((one for one in options if one.get("type") != "null"), {})}
    item = field.get("items", field)
    words = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
    allowed = [f"{sign} {item[key]:g}" for key, sign in words.items() if key in item]
    allowed += map(str, item.get("enum", [item["const"]] if "const" in item else []))
    if "minItems" in field and field["minItems"] == field.get("maxItems"):
        allowed.insert(0, f"{field['minItems']} values")
    return Spec(
        description=field.get("description", "The kind of entry."),
        kind=_KINDS[item["type"]],
        is_list="items" in field,
        tunable=field.get("tunable", False),
        optional=bool(options),
        required=required,
        default=field.get("default"),
        minimum=item.get("minimum", item.get("exclusiveMinimum")),
        maximum=item.get("maximum", item.get("exclusiveMaximum")),
        allowed=", ".join(allowed),
    )


@cache
def _by_path() -> dict[tuple[str, ...], list[Group]]:
    found: dict[tuple[str, ...], list[Group]] = {}
    for group in groups():
        found.setdefault(group.path, []).append(group)
    return found


def locate(name: str) -> tuple[tuple[str, ...], list[Group]]:
    """The keys that lead to a dotted name, and the groups that may hold it, if any.

    An entry's own name may hold dots: `joints.arm.1.stance` belongs to the joint `arm.1`.
    """
    *parts, leaf = name.split(".")
    known = _by_path()
    for end in range(1, len(parts)):
        if (*parts[:end], ENTRY) in known:
            return (*parts[:end], ".".join(parts[end:]), leaf), known[(*parts[:end], ENTRY)]
    return (*parts, leaf), known.get(tuple(parts), [])
