"""The one parameter schema: defaults, ranges, documentation and file loading."""
