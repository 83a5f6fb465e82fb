"""Finding inputs that take every branch of a probe and sit on both sides of each comparison.

Random inputs almost never make the two sides of a comparison equal, so a port with `>=` for `>`
passes them. `search` therefore runs the interpreter under a `tracer`, which tells each comparison's
operands and the inputs that they came from. `thresholds` moves one such input at a time until two
neighbouring words fall on different sides. The rows that went a new way or came closest are kept in
an `archive` as witnesses, and `variations` turns those into any number of rows.
"""
