"""The subject for a port in C, C++, Rust, JavaScript, TypeScript, Java or C#.

Such a port comes as text and as IR. The text says what the user wrote and where, but not its types
or how to run it. The IR runs and has types, but has lost literals, brackets and names. So the two
are *joined*: each arithmetic expression of the text is tied to the IR variable that holds its
value. Everything else builds on that, and imports point down this list:

    subject   puts the parts together, and `attempts` searches it
    rewrite   prints a candidate back into the user's own text, then builds and writes it
    finders   cut the joined expressions into formulas, and find which variables may be retyped
    trace     runs the IR, with each formula's variable given its value by the recorder
    join      ties the text's expressions to the IR
    syntax    reads the text: terms, declarations and constants

What cannot be joined runs as the IR has it, and is named in a note.
"""
