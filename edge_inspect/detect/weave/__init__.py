"""The detector for plain, striped and checked cloth."""
