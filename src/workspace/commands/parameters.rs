//! `set` and `--set`. A workspace keeps what `set` gives among its definitions; a flag lasts for one run.

use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::lang::{Parameter, Scope, Statement, quote_text};
use crate::table::{Array, Table};
use crate::workspace::catalog::Version;
use crate::workspace::{Outcome, Workspace};

impl Workspace {
    /// Gives a parameter a value that a script's own `set` leaves as it is.
    pub fn pin(&mut self, parameter: Parameter) {
        self.pinned.retain(|other| other.name != parameter.name);
        self.pinned.push(parameter);
    }
}

pub fn set(workspace: &mut Workspace, parameter: Parameter, job: &Job) -> Result<Outcome> {
    if workspace.is_attended && workspace.scripts == 0 {
        workspace.pinned.retain(|pinned| pinned.name != parameter.name);
    }
    if let Some(pinned) = workspace.pinned.iter_mut().find(|pinned| pinned.name == parameter.name) {
        // A flag cannot show that `123` is text, but the default that it overrides does.
        if parameter.text().is_some() && pinned.text().is_none() && !pinned.literal.contains('\'') {
            pinned.literal = quote_text(&pinned.literal);
        }
        return Ok(Outcome::NOTHING);
    }
    let (name, text) = parameter.definition();
    if workspace.is_attended && workspace.scripts == 0 {
        note_earlier_use(workspace, (&name, &text), job);
    }
    super::run::define(workspace, name.clone(), &text);
    Ok(Outcome::Confirmed(format!("{name} is {}", words::excerpt(&parameter.literal))))
}

/// A step keeps the value that it ran with, which may be a surprise.
fn note_earlier_use(workspace: &Workspace, (name, text): (&str, &str), job: &Job) {
    let chain = workspace.head().map(|head| workspace.chain(head.version)).unwrap_or_default();
    let has_other_value = |version: &Version| {
        version.setting.written.is_some()
            && version.setting.definitions.iter().any(|(own, set)| own == name && set != text)
    };
    if let Some(at) = chain.iter().position(|id| has_other_value(workspace.version(*id))) {
        job.note(format!(
            "step {0} keeps the value that it ran with; `edit {0}` runs it with this one",
            at + 1
        ));
    }
}

pub fn list(workspace: &Workspace) -> Outcome {
    let all = workspace.parameters();
    Outcome::Report(Table::new([
        ("parameter", Array::texts(all.iter().map(|parameter| Some(&parameter.name)))),
        ("value", Array::texts(all.iter().map(|parameter| Some(&parameter.literal)))),
    ]))
}

/// Has `version` remember the parameters of the statement that made it, so that `steps` writes them too.
pub fn remember(version: &mut Version, written: &Statement, values: &[Parameter]) {
    let setting = &mut version.setting;
    setting.definitions.retain(|definition| Parameter::defined(definition).is_none());
    for definition in values.iter().map(Parameter::definition) {
        if !setting.definitions.contains(&definition) {
            setting.definitions.push(definition);
        }
    }
    setting.written = (!values.is_empty()).then(|| written.text_without_into());
}
