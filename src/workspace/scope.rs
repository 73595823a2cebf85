//! What the binder sees: today's workspace, or the one that an old command was typed in.

use std::cell::Cell;

use super::Workspace;
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::Zone;
use crate::lang::sql::view_of;
use crate::lang::{self, Command, Look, Parameter, Scope, Statement, StreamCommand};
use crate::plan::{Expr, Output};
use crate::plan::{Step, TimeWindow};
use crate::table::Schema;
use crate::workspace::catalog::{Setting, VersionId};

/// The workspace with `input` as the current version.
pub(super) struct Viewpoint<'a> {
    workspace: &'a Workspace,
    input: Option<VersionId>,
    /// For an old command, its setting and the table that it joined.
    past: Option<(&'a Setting, Option<VersionId>)>,
    /// Tables that are not as they are today.
    tables: &'a [(String, VersionId)],
    /// Columns in place of those of `input`.
    schema: Option<&'a Schema>,
    /// Whether a time window may take the place of the one that made `input`.
    may_replace: bool,
    wanted_table: Cell<bool>,
}

impl<'a> Viewpoint<'a> {
    pub fn knowing(self, tables: &'a [(String, VersionId)]) -> Self {
        Self { tables, ..self }
    }

    /// An old step is bound to the input that it really ran on, so it replaces nothing.
    pub fn rerunning(self, setting: &'a Setting, other: Option<VersionId>) -> Self {
        Self { past: Some((setting, other)), may_replace: false, ..self }
    }

    pub fn typed_in(self, setting: &'a Setting) -> Self {
        Self { past: Some((setting, None)), ..self }
    }
}

impl Workspace {
    pub(super) fn viewpoint(&self, input: Option<VersionId>) -> Viewpoint<'_> {
        Viewpoint {
            workspace: self,
            input,
            past: None,
            tables: &[],
            schema: None,
            may_replace: true,
            wanted_table: Cell::new(false),
        }
    }

    /// For binding a statement to some other rows than the current table's.
    pub fn scope_for<'a>(&'a self, schema: &'a Schema) -> impl Scope + 'a {
        Viewpoint { schema: Some(schema), ..self.viewpoint(None) }
    }

    fn present(&self) -> Viewpoint<'_> {
        self.viewpoint(self.head().ok().map(|head| head.version))
    }

    /// Whether a statement acts on the current table, or on the table named `name`.
    pub fn needs_table(&self, statement: &Statement, name: &str) -> bool {
        let nowhere = self.viewpoint(None);
        match lang::bind(statement, &nowhere, &self.job()) {
            Err(_) => nowhere.wanted_table.get(),
            Ok(Command::Table { name: named, .. }) => named.is_none_or(|named| named == name),
            Ok(Command::Stream(StreamCommand::Create { table, .. })) => {
                table.is_none_or(|named| named == name)
            }
            Ok(Command::Follow(follow)) => !matches!(follow.what, lang::Followed::Source { .. }),
            Ok(Command::Sql) => {
                mentions(statement.text(), name)
                    || !mentions(statement.text(), "from")
                        && statement.text().to_lowercase().starts_with("select")
            }
            Ok(command) => !matches!(
                command,
                Command::Load { .. }
                    | Command::Values { .. }
                    | Command::Tables
                    | Command::History
                    | Command::Stream(_)
                    | Command::SetOption { .. }
                    | Command::Workspace(_)
                    | Command::Prune(_)
                    | Command::Define(_)
                    | Command::Set(_)
                    | Command::Run(_)
                    | Command::Look(Look::Help(_))
                    | Command::Learn(_)
                    | Command::Review(_)
                    | Command::Quit
            ),
        }
    }
}

/// Binds text that must be exactly one statement.
pub(super) fn bind_text(text: &str, scope: &dyn Scope, job: &Job) -> Result<Command> {
    match &lang::parse(text)?[..] {
        [statement] => lang::bind(statement, scope, job),
        _ => fail!("`{text}` is not one statement"),
    }
}

pub(super) fn mentions(text: &str, name: &str) -> bool {
    let text = text.to_lowercase();
    match view_of(name) {
        // A stage may call a view's rows by its name, but only SQL reads the view itself.
        Some(view) => text.split_once("from").is_some_and(|(_, rest)| {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            rest.match_indices(view).any(|(at, _)| {
                !rest[..at].ends_with(is_word) && !rest[at + view.len()..].starts_with(is_word)
            })
        }),
        None => text.contains(&name.to_lowercase()),
    }
}

/// The functions and views that `text` may use, directly or through each other.
pub(super) fn mentioned(all: &[(String, String)], text: &str) -> Vec<(String, String)> {
    let mut wanted = vec![false; all.len()];
    let mut unread = vec![text];
    while let Some(text) = unread.pop() {
        for ((name, body), wanted) in all.iter().zip(&mut wanted) {
            if !*wanted && mentions(text, name) {
                *wanted = true;
                unread.push(body);
            }
        }
    }
    all.iter().zip(wanted).filter(|(_, wanted)| *wanted).map(|(definition, _)| definition.clone()).collect()
}

pub(super) fn no_table() -> Error {
    Error::new("there is no table yet")
        .with_hint("`load PATH` opens a file, and `load sample sales` a sample")
}

impl Scope for Viewpoint<'_> {
    fn schema(&self) -> Result<Schema> {
        self.wanted_table.set(true);
        if let Some(schema) = self.schema {
            return Ok(schema.clone());
        }
        Ok(self.workspace.version(self.input.ok_or_else(no_table)?).table.schema().clone())
    }

    fn schema_of(&self, table: &str) -> Option<Schema> {
        let id = match self.past {
            Some((_, other)) => other?,
            None if let Some((_, id)) = self.tables.iter().find(|(name, _)| name == table) => *id,
            None => self.workspace.catalog.tables.get(table)?.version,
        };
        Some(self.workspace.version(id).table.schema().clone())
    }

    fn last_window(&self) -> Option<(TimeWindow, Schema)> {
        let id = self.input.filter(|_| self.may_replace)?;
        let Step::TimeWindow(window) = self.workspace.op(id).step()? else { return None };
        Some((
            (**window).clone(),
            self.workspace.version(self.workspace.version(id).input()?).table.schema().clone(),
        ))
    }

    fn text_reason(&self, column: &str) -> Option<String> {
        let reading = self.workspace.version(self.workspace.catalog.source_of(self.input?)).reading()?;
        reading.text_reasons.iter().find(|(name, _)| name == column).map(|(_, reason)| reason.clone())
    }

    fn adds_up(&self, column: &str) -> bool {
        let Some(Ok(plan)) = self.input.map(|id| self.workspace.plan_of(id)) else { return true };
        let (lineage, mut column) = (plan.lineage(), column);
        for node in lineage.iter().rev() {
            match node.output(column) {
                Some(Output::Kept(earlier) | Output::Edited(earlier)) => column = earlier,
                Some(Output::Made(made)) => return made.expr.is_none_or(Expr::adds_up),
                None => break,
            }
        }
        true
    }

    fn lacks_types(&self) -> bool {
        let source = self.input.map(|id| self.workspace.version(self.workspace.catalog.source_of(id)));
        source.is_some_and(|source| source.reading().is_some() && source.table.rows() == 0 && !source.pruned)
    }

    fn definitions(&self) -> Vec<(String, String)> {
        self.past.map_or(&self.workspace.catalog.definitions, |(setting, _)| &setting.definitions).clone()
    }

    fn parameters(&self) -> Vec<Parameter> {
        let (pinned, definitions) = match self.past {
            Some((setting, _)) => (&[][..], &setting.definitions),
            None => (&self.workspace.pinned[..], &self.workspace.catalog.definitions),
        };
        let set = definitions.iter().filter_map(Parameter::defined);
        pinned
            .iter()
            .cloned()
            .chain(set.filter(|set| pinned.iter().all(|own| own.name != set.name)))
            .collect()
    }

    fn schema_before(&self, step: usize) -> Option<Schema> {
        let id = *self.workspace.chain(self.input?).get(step.checked_sub(2)?)?;
        Some(self.workspace.version(id).table.schema().clone())
    }

    fn table_names(&self) -> Vec<String> {
        let today = &self.workspace.catalog.tables;
        let gone = self.tables.iter().map(|(name, _)| name).filter(|name| !today.contains_key(*name));
        today.keys().chain(gone).cloned().collect()
    }

    fn stream_names(&self) -> Vec<String> {
        self.workspace.catalog.streams.keys().cloned().collect()
    }

    fn local_zone(&self) -> Zone {
        self.past
            .and_then(|(setting, _)| setting.zone.as_ref().ok())
            .unwrap_or(&self.workspace.environment.zone)
            .clone()
    }

    fn now(&self) -> i128 {
        self.past.map_or(self.workspace.now, |(setting, _)| setting.now)
    }
}

impl Scope for Workspace {
    fn schema(&self) -> Result<Schema> {
        self.present().schema()
    }

    fn schema_of(&self, table: &str) -> Option<Schema> {
        self.present().schema_of(table)
    }

    fn last_window(&self) -> Option<(TimeWindow, Schema)> {
        self.present().last_window()
    }

    fn text_reason(&self, column: &str) -> Option<String> {
        self.present().text_reason(column)
    }

    fn lacks_types(&self) -> bool {
        self.present().lacks_types()
    }

    fn adds_up(&self, column: &str) -> bool {
        self.present().adds_up(column)
    }

    fn definitions(&self) -> Vec<(String, String)> {
        self.present().definitions()
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.present().parameters()
    }

    fn schema_before(&self, step: usize) -> Option<Schema> {
        self.present().schema_before(step)
    }

    fn table_names(&self) -> Vec<String> {
        self.present().table_names()
    }

    fn stream_names(&self) -> Vec<String> {
        self.present().stream_names()
    }

    fn local_zone(&self) -> Zone {
        self.present().local_zone()
    }

    fn now(&self) -> i128 {
        self.present().now()
    }
}
