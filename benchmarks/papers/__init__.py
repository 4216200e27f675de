"""The tables of docs/papers.md and docs/boap.md."""
