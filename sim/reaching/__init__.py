"""Reaching tasks and toolkits as bodies in the world, and whether a tool reaches."""
