"""The papers' experiments, repeated on a folder of Brodatz textures and set beside the published figures."""
