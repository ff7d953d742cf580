"""What every layer shares: poses, commands, polyflaps, episodes and errors."""
