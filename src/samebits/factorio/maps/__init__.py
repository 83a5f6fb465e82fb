"""What a surface holds (tiles, ore and cliffs) as data and as pictures."""
