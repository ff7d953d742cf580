"""An arm pushes a polyflap on a table."""
