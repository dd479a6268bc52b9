"""`phyz init`: from a URDF to a parameter file on which the robot stands."""
