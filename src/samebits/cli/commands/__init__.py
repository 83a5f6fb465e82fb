"""Run a game's original math, check a port bit for bit, repair it and prove it.

Exit status: 0 same bits or done, 1 different or unexplained, 2 bad input, 3 undecided.
"""
