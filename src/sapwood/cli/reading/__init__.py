"""Reading a table from a file.

`text`, `workbook` and `parquet` each give a `TableFile`, whose columns are numbers where those are
plain and otherwise text. `cells` then decides what they mean, in the same way for all three.
"""
