"""Measures silt against deltalake, Polars and DuckDB. Run it with ./dev bench."""
