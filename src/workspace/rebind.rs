//! What an old command meant. A version keeps what it was bound to. A stored one has only the text, which is bound
//! once, in the setting that it was typed in.

use super::Workspace;
use super::scope::bind_text;
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::io::{LoadOptions, Source};
use crate::lang::{Command, Scope};
use crate::plan::{Op, Scan};
use crate::workspace::catalog::{Origin, Setting, VersionId};
use std::sync::Arc;

impl Workspace {
    /// Binds a step that was typed in `setting`, to these inputs.
    pub(super) fn rebind(
        &self,
        text: &str,
        setting: &Setting,
        (input, other): (VersionId, Option<VersionId>),
        job: &Job,
    ) -> Result<Op> {
        if let Err(name) = &setting.zone {
            fail!("it was typed in the time zone {name}, which this machine does not know");
        }

        let then = self.viewpoint(Some(input)).rerunning(setting, other);
        match bind_text(text, &then, job)? {
            Command::Step { op, .. } => Ok(op),
            Command::AppendTable(_) => Ok(Op::Union),
            _ => fail!("`{text}` is not a step"),
        }
    }

    /// Whether an old step, typed on `input`, would take the place of the time window that made that.
    pub(super) fn replaces_window(&self, text: &str, setting: &Setting, input: VersionId) -> bool {
        let there = self.viewpoint(Some(input)).typed_in(setting);
        there.last_window().is_some()
            && matches!(bind_text(text, &there, &self.job()), Ok(Command::Step { replaces_window: true, .. }))
    }

    /// What made a version.
    pub(super) fn op(&self, id: VersionId) -> &Arc<Op> {
        let version = self.version(id);
        let bind = || match &version.origin {
            Origin::Values | Origin::Sql(_) => Ok(Op::Values),
            Origin::Append { .. } => Ok(Op::Union),
            Origin::Step { input, other } => {
                self.rebind(&version.text, &version.setting, (*input, *other), &self.job())
            }
            Origin::File(reading) => {
                let (source, asked) = self.rebind_load(&reading.asked, &version.setting)?;
                let (_, options) = self.rebind_load(&reading.resolved, &version.setting)?;
                Ok(Op::Scan(Scan { source, asked, options, untidy: reading.untidy.clone() }))
            }
        };
        version.op.get_or_init(|| Arc::new(bind().unwrap_or_else(|error| Op::Unbound(error.to_string()))))
    }

    /// The name by which a step called the table that it joined or appended.
    pub(super) fn other_name(&self, id: VersionId) -> Option<String> {
        if let Op::Join(join) = &**self.op(id) {
            return Some(join.table.clone());
        }
        let version = self.version(id);
        let Origin::Step { other: Some(_), .. } = version.origin else { return None };
        match bind_text(&version.text, self, &self.job()) {
            Ok(Command::AppendTable(name)) => Some(name),
            _ => None,
        }
    }

    /// A path that was typed in another folder still leads there.
    fn rebind_load(&self, text: &str, setting: &Setting) -> Result<(Source, LoadOptions)> {
        match bind_text(&format!("load {text}"), self, &self.job())? {
            Command::Load { source: Source::Path(path), options, .. } if setting.folder != self.folder() => {
                Ok((Source::Path(setting.folder.join(path).components().collect()), options))
            }
            Command::Load { source, options, .. } => Ok((source, options)),
            _ => fail!("`{text}` is not a source"),
        }
    }
}
