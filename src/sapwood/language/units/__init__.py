"""Physical units: reading them, and working out those of a formula's constants."""
