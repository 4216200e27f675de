"""The default search of `evolve`: resample parts of good programs from a learned distribution."""
