"""What the searches over whole programs share: PIPE, BOAP, GP and users' own models."""
