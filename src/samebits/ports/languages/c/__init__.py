"""Ports in C and C++. The user's compiler builds the real one, and clang reads it for the model."""
