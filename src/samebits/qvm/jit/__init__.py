"""Bytecode compiled to native code through LLVM, with the results of the interpreter."""
