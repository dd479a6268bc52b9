"""`Startup`: hands the robot to the controller, and to its references once it stands."""

from phyz_ros.control.controller import Controller
from phyz_ros.jet import Jet
from phyz_ros.params.schema import Params
from phyz_ros.runtime.rising import Rise


class Startup:
    """`waiting` holds the references that were given before the robot stood."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.waiting: dict[str, Jet] = {}
        self.rising = False

    def begin(self, params: Params, t: float) -> None:
        """Reset the controller, and plan the way from its present state to the stance."""
        controller, state = self._controller, self._controller.state
        closed = state.closed.copy()
        controller.reset()
        state.closed[:] = closed
        self._rise = Rise(controller.robot, params, t, state.q, closed)
        self.rising = self._rise.duration > 0
        if not self.rising:
            self._hand_over()

    def advance(self) -> bool:
        """Set the references for the controller's present time, and say whether it still rises."""
        t = self._controller.state.t
        for name, jet in self._rise.references(t):
            self._controller.set_reference(name, jet)
        self.rising = not self._rise.done(t)
        if not self.rising:
            self._hand_over()
        return self.rising

    def _hand_over(self) -> None:
        for name, jet in self.waiting.items():
            self._controller.set_reference(name, jet)
        self.waiting.clear()
