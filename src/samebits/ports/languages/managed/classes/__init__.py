"""Java and C#, whose classes, number types and overloads differ only in details."""
