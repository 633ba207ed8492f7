"""The paper's estimator. Start at `equations`, which states and computes (7) and (8).

`kde` and `lanczos` are the methods that users pass to `fit`. The rest gets the same numbers faster: `precise` and
`series` to hundreds of digits, and `tuned_fit` and `tuned` in float64.
"""
