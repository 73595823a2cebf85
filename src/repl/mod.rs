//! The line-by-line prompt.

pub struct Settings {
    pub format: Option<crate::io::Format>,
    pub timing: bool,
    pub quiet: bool,
}

pub fn run(_: &mut crate::workspace::Workspace, _: Settings) -> crate::error::Result<()> {
    crate::error::fail!("the prompt is not built yet")
}
