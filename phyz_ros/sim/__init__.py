"""MuJoCo as the robot, and the scenarios that it is put through."""
