"""The one reader of tables: CSV, TSV, Excel, JSON, JSON Lines and Parquet. It starts in `opening.py`."""
