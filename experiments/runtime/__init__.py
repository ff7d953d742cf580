"""What every job runs on: its config, its folder, and its workers."""
