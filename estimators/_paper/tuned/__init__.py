"""The tuned evaluation of the kernel density estimate and of its Lanczos derivatives."""
