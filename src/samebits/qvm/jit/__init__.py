"""The JIT: QVM bytecode as native code, with the interpreter's words under every profile.

- A function is compiled with its direct callees (`program`). Others, and the targets of function
  pointers, are compiled when first called. Object code is cached by binary, profile and processor.
- Locals stay in memory. Loops keep them in registers (`promoted_locals`), but a pointer that
  reaches one still sees and changes it. So even stale bytes on the stack are the interpreter's.
- LLVM leaves a NaN's bits open. Each float expression is tested once, and a NaN is worked out again
  by the profile's rule (`operations`).
- The math and memory traps and collision are native (`traps`, `c_calls`). The rest call Python.
- In a batch, each store marks its page, so a row starts from a fresh image at the cost of what the
  last one wrote (`driver`).
"""
