"""What every part of a station speaks: events, commands, notices and units."""
