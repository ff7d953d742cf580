"""An arm from its URDF, its kinematics, and following a line."""
