"""`probe`: a few pushes that tell how a new object moves."""
