"""The command line: flags to a config, one call, a printed summary."""
