"""The methods of Manian, Vásquez and Katiyar (2000) and of Unser (1986). docs/texture-papers.md has the readings."""
