"""Learning the design of a print."""
