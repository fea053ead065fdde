"""Landmarks, crops and warping to a model face."""
