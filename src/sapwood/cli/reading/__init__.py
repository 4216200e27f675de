"""Reading a table from text, a workbook or Parquet. Start at `opening.py`."""
