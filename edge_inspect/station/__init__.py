"""The loop, its state machine, and the place where the parts are joined."""
