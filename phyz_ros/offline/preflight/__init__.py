"""What `phyz check` tests before a robot is switched on."""
