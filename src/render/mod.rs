//! Widgets, shared by the REPL, the full screen and batch runs.
