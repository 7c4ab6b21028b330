"""The detector for prints and jacquards: each frame is compared with the same place in good views of the design."""
