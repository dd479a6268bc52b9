"""The `phyz` command."""
