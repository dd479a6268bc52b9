"""What the robot is asked to do: gaits, and references from outside."""
