"""Ports in JavaScript, TypeScript, Java and C#, and originals in a jar, an assembly or Lua.

The model of such a port comes from partial evaluation. The translator runs the user's code much as
its runtime would, but with inputs that it does not know. Whatever does not depend on them happens
at once: start-up code fills its tables, objects are made, calls are entered, and a loop with a
known count is unrolled. Whatever does depend on them is written down as IR. So the model is one
function of plain numbers, and objects, closures and generics need no form in the IR.

| Module | Holds |
| --- | --- |
| `tree`, `reader` | one syntax tree for the four languages, and what their readers share |
| `values`, `scalars` | what the translator knows of a value; operations on numbers |
| `flow`, `loops`, `fills` | the IR that is being written: branches, joins, tables and loops |
| `translator` | statements, and the expressions that mean the same in every language |
| `javascript/` | JavaScript and TypeScript: their reader, objects, operators and harness |
| `classes/` | Java and C#: their readers, classes, overloads, operators and harnesses |
| `lua/` | a harness only |
| `signatures`, `entry` | the shapes of parameters and results; from those to a whole model |
| `port` | what the ports of the four languages share |
| `runtime_math` | functions such as `Math.sin`, answered by the real runtime |
"""
