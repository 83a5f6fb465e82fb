"""Making code that runs: through LLVM in this process, or through an outside compiler."""
