//! What a step needs besides its input table.

use crate::job::Job;
use crate::time::Zone;

/// Groups and orders from recent steps, kept for the next. Clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct Cache {}

#[derive(Clone, Debug)]
pub struct Context {
    pub job: Job,
    pub cache: Cache,
    pub local_zone: Zone,
}

impl Context {
    pub fn new(job: Job) -> Self {
        Self { job, cache: Cache::default(), local_zone: Zone::utc() }
    }
}
