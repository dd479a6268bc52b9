"""The check that two sets of parameters differ only in what may change while running."""

from phyz_ros.errors import ParameterError
from phyz_ros.params.flat import change, dotted
from phyz_ros.params.schema import Params


def require_tunable(old: Params, new: Params) -> None:
    """Raise a ParameterError that names a structural difference. Equal sections cost nothing."""
    if list(old.contacts) != list(new.contacts) or old.tasks.keys() != new.tasks.keys():
        raise ParameterError("the lists of contacts and tasks are structural: start again")
    sections = {name for name, section in new if section != getattr(old, name)}
    before, after = (dotted(params.model_dump(include=sections)) for params in (old, new))
    differences = {name: value for name, value in after.items() if before.get(name) != value}
    change(old, differences)
