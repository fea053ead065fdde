"""Simulated faces, cameras and faults, with their truth."""
