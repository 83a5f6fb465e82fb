"""From the port as written to the simplest candidate that gives the original's bits.

**The space.** The port is taken to have the original's logic, and to differ only in what source
code leaves open or a porter easily gets wrong: where values are rounded, what is fused, how sums
are grouped, the last digits of a constant. A *candidate* settles all of that at once, with a tree
for each formula and a value for each literal. A *move* changes a little of it. No move adds a term
or a branch, and a literal may only become what it could have been meant for. That narrowness is
the first defence against a false repair: an error of logic has nowhere to hide.

**Why a local search works.** There are far too many candidates to list, but they can be graded.
One wrong rounding spoils only some rows, and those by an ULP or so. Mending it makes more rows
exact and the rest closer, even while other faults remain. So the summed cost of the rows slopes
towards the answer, and a best-first search can follow the slope (`local_search.py`).

**Why that is not enough.** Faults mask one another. A constant that is a whole number of periods
out is harmless until the rounding is right, and the right rounding does harm while that constant
stays. Three things get the search past such traps:

- It starts from every *style* (`styles.py`): the few rules, such as "everything is binary32", from
  which a whole program gets its roundings. One of them is nearly always a few moves from the truth.
- Some moves change many formulas together, as declaring one variable a double does (`moves.py`).
- When no move helps, it perturbs one of the best candidates at random and searches again.

Faults of integers and of random draws have no slope to follow, and get a search of their own
(`discrete_search.py`).

**Exact is not yet right.** A few hundred rows leave some choices open, and the search settles those
by accident. On other inputs they would show. So the exact candidate is then made as *simple* as
the rows allow (`simplifier.py`): the fewest exceptions to one style, priced by how easily a
programmer would come by each (`cost_model.py`). Of the candidates that fit, the simplest is the
likeliest to be the original.

**Only running it decides.** The search works on a sample of the rows (`row_split.py`) and on
recorded traces. Its answer is written as source, built, and run on every row. Rows that refute it
join the sample, and the search goes on from there (`refinement.py`). Last, the candidates one move
away that fit just as well are reported as *rivals*, with inputs that tell them apart (`rivals.py`).

**Invariants.** Effort is counted in steps of work and every random choice is seeded, so a search
that ends by itself gives the same answer on every machine. Two candidates with the same cost on
every row count as one. Nothing here knows the port's language: see `samebits.repair.subject`.
"""
