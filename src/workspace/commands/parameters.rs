//! `set` and `--set`. A workspace keeps what `set` gives among its definitions; a flag lasts for one run.

use std::borrow::Cow;

use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::lang::{self, Command, Parameter, Scope, Statement};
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

/// A statement's parameters, the statement with their values in it, and what that means.
type Bound<'a> = (Vec<Parameter>, Cow<'a, Statement>, Command);

/// A flag cannot show that `123` is meant as text, so it is tried as text where only text will do.
pub fn bind<'a>(workspace: &Workspace, statement: &'a Statement, job: &Job) -> Result<Bound<'a>> {
    let bind_in = |scope: &Workspace| {
        let (values, resolved) = (statement.parameters(scope)?, statement.resolved(scope)?);
        let command = lang::bind(&resolved, scope, job)?;
        Ok((values, resolved, command))
    };
    bind_in(workspace).or_else(|error| {
        let mut as_text = workspace.pinned.iter().filter_map(Parameter::as_text);
        let retry = |text: Parameter| {
            let mut trial = workspace.copy();
            trial.pin(text);
            bind_in(&trial).ok()
        };
        as_text.find_map(retry).ok_or(error)
    })
}

pub fn set(workspace: &mut Workspace, parameter: Parameter, job: &Job) -> Result<Outcome> {
    if workspace.is_attended && workspace.scripts == 0 {
        workspace.pinned.retain(|pinned| pinned.name != parameter.name);
    }
    if let Some(pinned) = workspace.pinned.iter_mut().find(|pinned| pinned.name == parameter.name) {
        // A default that is text shows that the flag's value is too.
        if let Some(text) = parameter.text().and(pinned.as_text()) {
            *pinned = text;
        }
        return Ok(Outcome::NOTHING);
    }
    let (name, text) = parameter.definition();
    if matches!(&*parameter.name, "timezone" | "time_zone") {
        job.note(format!("this only sets the parameter `{name}`; `--zone` sets the local time zone"));
    }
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
