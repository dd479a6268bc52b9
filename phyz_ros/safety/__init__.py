"""The safety states and the safe command. It loads no kernels: the watchdog shares it."""
