"""What every layer shares: poses, commands, objects, episodes and errors."""
