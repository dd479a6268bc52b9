"""Parameters of what the controller node records."""

from phyz_ros.params.section import Section, structural


class RecordingParams(Section):
    """What `phyz_controller` records for `phyz replay`."""

    bag: str = structural("", "A new folder into which everything is recorded, as with --record.")
    flight_seconds: float = structural(
        10.0, "Time before a fault that is written as a bag, s; or 0 for none.", ge=0, le=60
    )
    flight_folder: str = structural(
        "", "Where those bags go. By default ROS's log folder, usually ~/.ros/log."
    )
