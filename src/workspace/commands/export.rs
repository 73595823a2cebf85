//! `plot … to`, `timeline to`, `explain … to` and `report to`. A table remembers its plots, for the report.

use super::output::{ask_first, write_file};
use super::steps;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::job::Job;
use crate::base::time::NANOS_PER_DAY;
use crate::base::words;
use crate::export::{self, Kind, Report};
use crate::insight::{self, Insight};
use crate::lang::{Command, Destination, Look, Statement};
use crate::table::{Scalar, Type};
use crate::workspace::catalog::VersionId;
use crate::workspace::scope::bind_text;
use crate::workspace::{Outcome, Workspace};

/// A report has the latest plots.
const PLOTS_KEPT: usize = 12;

impl Workspace {
    /// Has the current table remember the command of a plot that was drawn, for its report.
    pub fn remember_plot(&mut self, command: &str) {
        let is_new = self.head().is_ok_and(|head| head.plots.iter().all(|known| known != command));
        if let Some(name) = self.current.clone().filter(|_| is_new)
            && let Some(head) = self.catalog_mut().tables.get_mut(&name)
        {
            head.plots.push(command.into());
            head.plots.drain(..head.plots.len().saturating_sub(PLOTS_KEPT));
        }
    }
}

pub fn remember(workspace: &mut Workspace, what: &Look, statement: &Statement) {
    if matches!(what, Look::Plot(_) | Look::Timeline) {
        workspace.remember_plot(&statement.text_without(&["to", "titled", "overwrite"]));
    }
}

pub fn export(
    workspace: &mut Workspace,
    what: Look,
    title: Option<&str>,
    to: &Destination,
    statement: &Statement,
    job: &Job,
) -> Result<Outcome> {
    let kind = Kind::of_path(
        &to.path,
        if matches!(what, Look::Explain { .. }) { Kind::SLIDES } else { Kind::PICTURES },
    )?;
    if let Some(question) = ask_first(workspace, &[&to.path], to.overwrite, statement)? {
        return Ok(question);
    }
    let drawn = insight::look(&what, &workspace.plan()?.lineage(), &workspace.context(job))?;
    write_file(workspace, &to.path, &export::picture(&drawn, title, kind, &workspace.context(job))?)?;
    remember(workspace, &what, statement);
    Ok(Outcome::Done(format!("wrote {}", to.path.display())))
}

pub fn report(
    workspace: &mut Workspace,
    title: Option<String>,
    to: &Destination,
    statement: &Statement,
    job: &Job,
) -> Result<Outcome> {
    let (kind, plan, head) =
        (Kind::of_path(&to.path, Kind::REPORTS)?, workspace.plan()?, workspace.head()?.version);
    if let Some(question) = ask_first(workspace, &[&to.path], to.overwrite, statement)? {
        return Ok(question);
    }
    let (mut sources, mut notes) = (Vec::new(), Vec::new());
    for id in workspace.made_from(head) {
        let version = workspace.version(id);
        let rows = if version.pruned {
            String::new()
        } else {
            format!(": {}", words::count(version.table.rows(), "row"))
        };
        let source = workspace
            .op(id)
            .scan()
            .map_or_else(|| words::excerpt(&version.text), |scan| scan.source.to_string());
        sources
            .extend(Some(source + &rows).filter(|line| version.input().is_none() && !sources.contains(line)));
        for note in version.notes.iter().filter(|note| !workspace.has_said(version.input(), note)) {
            let step = if version.input().is_some() {
                format!("{}: ", words::excerpt(version.written()))
            } else {
                String::new()
            };
            notes.extend(Some(step + note).filter(|line| !notes.contains(line)));
        }
    }
    // Rows that a report showed can start a table, and no script makes them again.
    let steps = steps::script(workspace)
        .map_or_else(|_| workspace.written_steps().join("\n"), |steps| steps.script());
    let today = Scalar::exact(
        Type::Date,
        workspace.environment.zone.local_nanos(workspace.now).div_euclid(NANOS_PER_DAY),
    );
    let report = Report {
        title: title.map_or_else(|| workspace.current_name(), Ok)?,
        made: format!("Made with windrow {} on {today}", env!("CARGO_PKG_VERSION")),
        sources,
        steps,
        notes,
        plots: plots(workspace, job)?,
        table: plan.table.clone(),
    };
    write_file(workspace, &to.path, report.write(kind, &workspace.context(job))?.as_bytes())?;
    workspace.written_down.insert(head);
    let plots = words::count(report.plots.len(), "plot");
    let plots = if report.plots.is_empty() { String::new() } else { format!(", with {plots}") };
    Ok(Outcome::Done(format!("wrote {}{plots}", to.path.display())))
}

/// The table's plots, each drawn from the latest of its steps that it fits, and with words that say which that is.
fn plots(workspace: &Workspace, job: &Job) -> Result<Vec<(String, Insight)>> {
    let (head, context, mut plots) = (workspace.head()?, workspace.context(job).muted(), Vec::new());
    let chain = workspace.chain(head.version);
    for text in &head.plots {
        let bind = |id: &VersionId| bind_text(text, &workspace.viewpoint(Some(*id)), &context.job).ok();
        let drawn = match chain.iter().enumerate().rev().find_map(|(at, id)| Some((at, bind(id)?))) {
            Some((at, Command::Look(what))) => {
                let when = if at + 1 < chain.len() {
                    format!(
                        ", as the table was after {}",
                        words::excerpt(workspace.version(chain[at]).written())
                    )
                } else {
                    String::new()
                };
                insight::look(&what, &workspace.plan_of(chain[at])?.lineage(), &context)
                    .map(|drawn| (format!("{text}{when}"), drawn))
            }
            _ => Err(Error::new("it fits none of the table's steps")),
        };
        match drawn {
            Ok(drawn) => plots.push(drawn),
            Err(error) if error.kind != ErrorKind::Failed => return Err(error),
            Err(error) => job.note(format!("`{}` is left out: {error}", words::excerpt(text))),
        }
    }
    Ok(plots)
}
