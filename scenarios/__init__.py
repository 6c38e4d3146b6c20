"""The gallery: YAML scenarios that state what they expect."""
