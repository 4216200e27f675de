"""What reads every row of a table that is searched by sample."""
