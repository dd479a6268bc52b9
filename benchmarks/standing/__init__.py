"""One standing problem, posed alike to phyz_ros, TSID and PlaCo, each in a process of its own."""
