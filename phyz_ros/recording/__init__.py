"""Messages as bytes: their codec, and the one way from topics into the pipeline."""
