"""The experiments of the PIPE and BOAP papers."""
