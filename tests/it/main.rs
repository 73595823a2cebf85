//! All integration tests, in one binary because each binary links Arrow again.
mod twin;

mod cases;
mod desk;
mod layers;
mod lessons;
mod running;
mod steps;
mod store;
mod stress;
mod travel;
mod explaining;
mod exploring;
mod picture;
mod printing;
mod terminal;
