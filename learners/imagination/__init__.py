"""Networks that judge tools from pictures, and imagine better ones."""
