"""The robot and its contacts, as read from a URDF."""
