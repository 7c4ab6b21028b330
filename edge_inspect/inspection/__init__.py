"""From one camera's judged frames to one roll's record. Nothing here has a clock, a thread or a file."""
