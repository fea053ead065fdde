"""The recognition models. `cder.learning.registry` lists them without importing them."""
