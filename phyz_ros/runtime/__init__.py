"""The pipeline from raw measurements to a safe command, and the cross-check."""
