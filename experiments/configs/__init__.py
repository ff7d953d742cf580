"""One config for each job. None imports torch or an engine, so that --help answers at once."""
