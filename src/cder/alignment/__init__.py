"""Offset, drift and the map between the two cameras' views."""
