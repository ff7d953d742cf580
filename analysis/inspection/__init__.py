"""What `inspect` says of recordings, datasets and models."""
