"""From a real robot's text logs to episodes."""
