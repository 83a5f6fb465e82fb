"""Host a whole Quake 3 game: replay it, play scripts in it, and search for faster runs."""
