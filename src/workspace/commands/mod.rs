//! What each command does to a workspace. `run` hands a bound command to the others.

pub mod append;
pub mod changes;
pub mod edit;
pub mod export;
pub mod folder;
pub mod load;
pub mod look;
pub mod options;
pub mod output;
pub mod parameters;
pub mod prune;
pub mod reload;
pub mod replay;
pub mod run;
pub mod script;
pub mod sheets;
pub mod sql;
pub mod steps;
pub mod streams;
