"""Tell textures apart, and split a picture into its textures. docs/texture.md is the manual.

`model` and `training` need no extra. `transformers`, `papers` and `tables` stand on scikit-learn.
"""
