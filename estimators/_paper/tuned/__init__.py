"""The tuned evaluation of the kernel density estimate and of its Lanczos derivatives.

Two Gauss nodes stand in for each bin, whose width w is the largest power of two ≤ a/512, and ten for each of the
`cells`. The bins' own serve points more than 4a from the data. The nodes' cumulants under the kernel at y give m̂ and
its derivatives (`tilted`); weights are relative to the nearest node, so nothing underflows. `Lanczos` integrates
`panels` over its `windows`, or averages m̂^(k) where a short window would cancel. `dense` queries read a table.

At a distance D the two-node rule gives a bin's mass to a factor 1 ± τ⁴e^τ/1536, with τ = wD/a²: 1e-10 at D = 10a.
Further out the outermost bins decide, and the error in κ̂_k is (σ²w/a²)^k times the difference of the k-th cumulants
of two laws on a unit interval. That gives the bound (σ²/(512a))^k, which `Lanczos` inherits as an average of `Kde`.
"""
