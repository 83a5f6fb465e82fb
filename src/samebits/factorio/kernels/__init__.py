"""The Numba kernels that run a tape."""
