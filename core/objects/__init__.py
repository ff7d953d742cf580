"""What is pushed or held: shapes as convex parts, their mass, and the queries that they answer."""
