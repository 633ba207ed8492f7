"""The paper's estimator, equations (7) and (8)."""
