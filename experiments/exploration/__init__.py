"""`explore`: a robot that picks its own pushes."""
