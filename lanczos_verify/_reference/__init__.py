"""Certified values, on FLINT's balls.

Each prior gives log ∫ e^(tx) φ(y − x) p(x) dx as a power series in t, whose derivatives are the cumulants: by a closed
form, or by `_balls.quadrature`. The working precision rises until the guarantee holds. `averages`, `tails`, `branch`,
`quantile` and `lanczos` each say how their bounds are proved.
"""
