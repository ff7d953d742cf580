"""Objects of a user's own, read from their files."""
