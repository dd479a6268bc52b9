"""Open-loop rollouts against the ground, and their exact gradients by one backward pass."""
