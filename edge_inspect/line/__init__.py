"""The production line: from inspected frames to the events that outputs act on."""
