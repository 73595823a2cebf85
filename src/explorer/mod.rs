//! The full screen.

use crate::error::{Result, fail};
use crate::workspace::Workspace;

pub fn run(_: &mut Workspace) -> Result<()> {
    fail!("the full screen is not built yet")
}
