//! All integration tests, in one binary because each binary links Arrow again.
mod twin;
