"""`python -m phyz_ros.cli` is `phyz`."""

from phyz_ros.cli.main import main

main()
