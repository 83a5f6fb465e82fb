"""The front end of C, C++ and Rust: from the compiler's unoptimised LLVM IR to ours.

| Module | Holds |
| --- | --- |
| `types`, `instructions`, `units` | LLVM's text, parsed. Any version from 14 on is read |
| `debug_info`, `signature` | source places, and a function's parameters as columns in memory |
| `pointers`, `promotion` | what each pointer may reach, and which locals can be variables |
| `statics` | the local statics of C++ that are not state |
| `memory`, `emitter` | addresses, and loads and stores with their checks |
| `arithmetic`, `values` | the instructions that compute |
| `library`, `externals` | the functions that have no body, such as `sinf` |
| `translation`, `tidying`, `entry` | functions, and the `Program` around them |
| `port`, `mirror` | what the ports share, and the copy of the user's files that is compiled |

The text is parsed here, and not by llvmlite, which gives no access to debug information and cannot
read what a newer compiler writes. An unknown instruction ends only the path that meets it.
"""
