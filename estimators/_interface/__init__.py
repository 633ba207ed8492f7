"""What every method and every fit offers."""
