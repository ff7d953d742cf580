"""The `tools` commands: generate, train, evaluate, check, imagine and reach."""
