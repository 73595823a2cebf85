//! All integration tests, in one binary because each binary links Arrow again.
mod files;
mod twin;

mod cases;
mod code;
mod desk;
mod docs;
mod explaining;
mod exploring;
mod language;
mod language_fuzz;
mod layers;
mod lessons;
mod memory;
mod picture;
mod planning;
mod printing;
mod revising;
mod running;
mod sources;
mod sql;
mod steps;
mod store;
mod stress;
mod terminal;
mod tracing;
mod travel;
