"""From measurements to the full state and the contact set."""
