//! Grouping, sorting, frames and aggregates on typed slices.
