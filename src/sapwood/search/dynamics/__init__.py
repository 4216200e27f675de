"""Differential equations from trajectories, and quantities that stay constant."""
