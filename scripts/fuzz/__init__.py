"""Feeds Sapwood's parsers with damaged input. `python -m scripts.fuzz --help` says how."""
