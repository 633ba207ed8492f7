"""Ball arithmetic and quadrature, which know no prior."""
