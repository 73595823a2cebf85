//! Steps as pandas, Polars, SQL and Spark code.
