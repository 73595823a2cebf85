//! Versions on disk: the workspace folder and spilled columns.
