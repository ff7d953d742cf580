"""A reader for each format of recording. Each gives tables, and knows nothing of objects or pushes."""
