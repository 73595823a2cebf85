//! Runs commands without a prompt.
