"""Programs as BOA Programming stores them (Looks, Goertzel and Pennachin 2005, section 3)."""
