"""The schema as ROS parameters, and changes to them while the controller runs."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from phyz_ros.errors import ParameterError, PhyzError
from phyz_ros.params.flat import belongs_to_ros, change, describe, flatten
from phyz_ros.params.rcl_yaml import scalar
from phyz_ros.params.schema import Params


class Tuning:
    """Declares every parameter, the structural ones read-only. `params` has the live values.

    `apply(changes, params)` puts a validated change into force, or refuses it by raising.
    """

    def __init__(
        self,
        node: Node,
        params: Params,
        joints: Iterable[str],
        apply: Callable[[Mapping[str, Any], Params], None],
    ) -> None:
        self.params, self._node, self._apply = params, node, apply
        declared: list[Any] = [
            (name, value, self._descriptor(name)) for name, value in flatten(params, joints).items()
        ]
        node.declare_parameters("", declared, ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def _descriptor(self, name: str) -> ParameterDescriptor:
        """Dynamic typing lets `kp:=100` stand for 100.0. The schema checks the type."""
        spec = describe(self.params, name)
        notes = [spec.allowed, "" if spec.tunable else "structural: read once, at start"]
        return ParameterDescriptor(
            description=spec.description,
            additional_constraints="; ".join(filter(None, notes)),
            read_only=not spec.tunable,
            dynamic_typing=True,
        )

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            parameters[:] = map(self._retyped, parameters)  # rclpy stores what this list holds
            changes = dict(filter(None, map(self._change, parameters)))
            params = change(self.params, changes)
            self._apply(changes, params)
        except PhyzError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.params = params
        return SetParametersResult(successful=True)

    def _retyped(self, parameter: Parameter) -> Parameter:
        """`ros2 param` sends 1e-3 as text, and a dump's unset values as the text None."""
        name, text = parameter.name, parameter.value
        if not isinstance(text, str) or belongs_to_ros(name):
            return parameter
        if describe(self.params, name).kind is str:
            return parameter
        return Parameter(name, value="null" if text == "None" else scalar(text))

    def _change(self, parameter: Parameter) -> tuple[str, Any] | None:
        name, value = parameter.name, parameter.value
        if belongs_to_ros(name):
            if value != self._node.get_parameter(name).value:
                raise ParameterError(f"{name} is read once, at start")
            return None
        if value is None:  # rclpy would forget the parameter for good
            raise ParameterError(f"{name} cannot be deleted; the string 'null' unsets it")
        return name, value
