//! Runs a script on a few rows, writing and printing nothing, to see what it makes and looks at.

use hashbrown::{HashMap, HashSet};

use super::Line;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::io::Needs;
use crate::lang::{self, Command, Look, Statement};
use crate::plan::{Analysis, Expr, Step, needed_columns};
use crate::table::Table;
use crate::workspace::catalog::{Origin, VersionId};
use crate::workspace::{Outcome, Purpose, Workspace};

/// The verbs that look only at the current table, as steps do.
const PRESENT_VERBS: [&str; 7] = ["show", "schema", "describe", "freq", "gaps", "check", "save"];

pub struct Rehearsal {
    pub stage: Workspace,
    /// The version that the source became.
    pub source: VersionId,
    /// How many lines ran.
    pub reach: usize,
    /// Why the next one did not.
    pub failure: Option<Error>,
    /// Each time that a version is printed, saved or looked at: how, unless it is simply shown.
    pub looks: Vec<(VersionId, Option<Look>)>,
    /// It has the source's rows under another name.
    copies: HashSet<VersionId>,
    /// The line that made each version.
    pub lines: HashMap<VersionId, usize>,
    /// The columns that are needed of each version from the source on.
    needed: Columns,
    /// Those of them that are not only passed on to the output.
    computed_on: Columns,
}

type Columns = HashMap<VersionId, HashSet<String>>;

enum Played {
    /// It left a table, which is printed if no line follows.
    Table,
    Nothing,
    Look(Option<Look>),
    Saved,
    Quit,
    /// It may look at any version.
    Unknown,
}

impl Rehearsal {
    /// `None` if the script may look at any version, or does not load `table` as it is.
    pub fn of(mut stage: Workspace, script: &[Line], table: &Table, job: &Job) -> Option<Self> {
        let (first, mut looks, mut lines) = (stage.catalog.versions.len(), Vec::new(), HashMap::new());
        let (mut reach, mut ends_in_table, mut has_saved, mut failure) = (0, false, false, None);
        for line in script {
            let known = stage.catalog.versions.len();
            let Ok(played) = play(&mut stage, line, job).map_err(|error| failure = Some(error)) else {
                // The whole table may not fail as its first rows do, so the rest may need all that is current.
                script[reach..].iter().all(stays_in_the_present).then_some(())?;
                looks.extend(present(&stage).into_iter().map(|version| (version, None)));
                ends_in_table = false;
                break;
            };
            let made = known..stage.catalog.versions.len();
            // What a file holds after a `save` cannot be known beforehand.
            if has_saved && made.clone().any(|version| stage.version(version).reading().is_some()) {
                return None;
            }
            lines.extend(made.map(|version| (version, reach)));
            has_saved |= matches!(played, Played::Saved);
            let leaves_table = matches!(played, Played::Table);
            match played {
                Played::Table | Played::Nothing => {}
                Played::Look(look) => looks.push((stage.head().ok()?.version, look)),
                Played::Saved => looks.push((stage.head().ok()?.version, None)),
                Played::Quit => break,
                Played::Unknown => return None,
            }
            (reach, ends_in_table) = (reach + 1, leaves_table);
        }
        if ends_in_table {
            looks.push((stage.head().ok()?.version, None));
        }
        let is_source = |version: &VersionId| stage.version(*version).table.row_ids().same(table.row_ids());
        let source = (first..stage.catalog.versions.len()).find(is_source)?;
        let made = source + 1..stage.catalog.versions.len();
        // SQL's sealed stages have used tables in ways that no version shows.
        if made.clone().any(|version| matches!(stage.version(version).origin, Origin::Sql(_))) {
            return None;
        }
        let copies =
            made.filter(|version| stage.version(*version).input().is_none()).filter(is_source).collect();
        let (needed, computed_on) = Default::default();
        let mut rehearsal = Self { stage, source, reach, failure, looks, copies, lines, needed, computed_on };
        rehearsal.look_at_loose_ends();
        (rehearsal.needed, rehearsal.computed_on) = (rehearsal.columns(true), rehearsal.columns(false));
        Some(rehearsal)
    }

    /// The versions that were made from this one.
    pub fn users(&self, id: VersionId) -> impl Iterator<Item = VersionId> {
        let catalog = &self.stage.catalog;
        let uses = move |user: &VersionId| {
            let version = &catalog.versions[*user];
            version.step_inputs().any(|input| input == id) || id == self.source && self.copies.contains(user)
        };
        (id + 1..catalog.versions.len()).filter(uses)
    }

    /// A stage that nothing is made from has given a subquery its value.
    fn look_at_loose_ends(&mut self) {
        let versions = &self.stage.catalog.versions;
        let used: HashSet<VersionId> = versions.iter().flat_map(|version| version.step_inputs()).collect();
        let logged: HashSet<VersionId> =
            self.stage.catalog.log.iter().filter_map(|entry| entry.version).collect();
        let loose = (self.source..versions.len()).filter(|id| !used.contains(id) && !logged.contains(id));
        self.looks.extend(loose.map(|id| (id, None)));
    }

    /// The columns that are needed of each version, `with_output` or only to compute with. A version
    /// refers only to earlier ones, so one pass from the last is enough.
    fn columns(&self, with_output: bool) -> Columns {
        let (stage, mut needed) = (&self.stage, Columns::new());
        let all = |version: VersionId| stage.version(version).table.schema().names();
        for (version, look) in &self.looks {
            let (exprs, time) = match look {
                Some(Look::Freq(keys)) => (keys.iter().map(|key| &key.expr).collect(), None),
                Some(Look::Gaps { time, by, .. }) => {
                    (by.iter().map(|key| &key.expr).collect(), Some(&**time))
                }
                Some(Look::Check(condition)) => (vec![condition], None),
                _ => (Vec::new(), None),
            };
            let shows_rows = with_output && !matches!(look, Some(Look::Freq(_) | Look::Gaps { .. }));
            let mut columns = Vec::from_iter(exprs.iter().flat_map(|expr| expr.columns()).chain(time));
            if shows_rows || !exprs.into_iter().all(Expr::is_row_wise) {
                columns.extend(all(*version));
            }
            needed.entry(*version).or_default().extend(columns.into_iter().map(String::from));
        }
        for id in (self.source + 1..stage.catalog.versions.len()).rev() {
            let (version, wanted) = (stage.version(id), needed.get(&id).cloned().unwrap_or_default());
            if let Some(input) = version.input() {
                let inputs =
                    [input].into_iter().chain(version.other()).map(|id| stage.version(id).table.schema());
                let columns =
                    needed_columns(stage.op(id), &Vec::from_iter(inputs), version.table.schema(), &wanted);
                needed.entry(input).or_default().extend(columns);
            } else if self.copies.contains(&id) {
                needed.entry(self.source).or_default().extend(wanted);
            }
            if let Some(other) = version.other() {
                needed.entry(other).or_default().extend(all(other).map(String::from));
            }
        }
        needed
    }

    fn lacking(&self, columns: &Columns, version: VersionId) -> HashSet<String> {
        let is_among = |name: &&str| columns.get(&version).is_some_and(|columns| columns.contains(*name));
        let names = self.stage.version(version).table.schema().names();
        names.filter(|name| !is_among(name)).map(String::from).collect()
    }

    /// The columns of a version that nothing looks at.
    pub fn unneeded(&self, version: VersionId) -> HashSet<String> {
        self.lacking(&self.needed, version)
    }

    /// Whether any step after the load picks some rows and leaves the others out.
    pub fn picks_rows(&self) -> bool {
        let mut steps =
            (self.source + 1..self.stage.catalog.versions.len()).filter_map(|id| self.stage.op(id).step());
        steps.any(|step| {
            matches!(step, Step::Filter(_) | Step::Head(_) | Step::Tail(_) | Step::Distinct(_) | Step::Top(_))
        })
    }

    pub fn needs(&self) -> Needs {
        let unread = self.unneeded(self.source);
        Needs { carried: &self.lacking(&self.computed_on, self.source) - &unread, unread, keys: self.keys() }
    }

    /// The names that any step groups or orders by. A renamed column is missed, and is only interned later.
    fn keys(&self) -> HashSet<String> {
        let (stage, mut keys) = (&self.stage, HashSet::new());
        for id in self.source + 1..stage.catalog.versions.len() {
            let Some(input) = stage.version(id).input() else { continue };
            let [input, output] = [input, id].map(|id| stage.version(id).table.schema());
            let analysis = Analysis::of(stage.op(id), input, output);
            let windows = analysis.expressions.iter().flat_map(|expr| expr.windows());
            let partitions = windows.flat_map(|call| &call.by).flat_map(Expr::columns);
            keys.extend(analysis.keys.iter().copied().chain(partitions).map(String::from));
        }
        keys
    }

    /// Whether all that would have been printed or saved has been read.
    pub fn has_its_output(&self) -> bool {
        self.looks.iter().all(|(version, _)| {
            let unneeded = self.unneeded(*version);
            let mut columns = self.stage.version(*version).table.named_columns();
            columns.all(|(name, column)| !column.is_unread() || unneeded.contains(&*name))
        })
    }
}

fn play(stage: &mut Workspace, line: &Line, job: &Job) -> Result<Played> {
    if let Line::Statement { statement, .. } = line
        && let Some(played) = without_running(stage, statement, job)?
    {
        return Ok(played);
    }
    Ok(match stage.run_line(line, job, Ok)? {
        Outcome::Table(current) if current.purpose == Purpose::Step => Played::Table,
        Outcome::Table(current) if current.purpose == Purpose::Answer => Played::Look(None),
        _ => Played::Nothing,
    })
}

/// `None` for a statement that only makes tables, which is run.
fn without_running(stage: &Workspace, statement: &Statement, job: &Job) -> Result<Option<Played>> {
    Ok(Some(match lang::bind(statement, stage, job)? {
        Command::Step { op, .. } if op.starts_program() => Played::Unknown,
        Command::Step { .. }
        | Command::Load { .. }
        | Command::Values { .. }
        | Command::Table { travel: None, .. }
        | Command::AppendTable(_)
        | Command::Sql
        | Command::Into(_)
        | Command::Set(_)
        | Command::Define(_) => return Ok(None),
        Command::Save { .. } => Played::Saved,
        Command::Tables | Command::Look(Look::Help(_)) => Played::Nothing,
        Command::Look(Look::Show(_) | Look::Schema | Look::Describe) => Played::Look(None),
        Command::Look(look @ (Look::Freq(_) | Look::Gaps { .. } | Look::Check(_))) => {
            Played::Look(Some(look))
        }
        Command::Quit => Played::Quit,
        _ => Played::Unknown,
    }))
}

fn stays_in_the_present(line: &Line) -> bool {
    matches!(line, Line::Statement { statement, .. } if statement.is_step() || PRESENT_VERBS.contains(&statement.verb()))
}

/// Each table's version, and the input of a time window, which the next one would take instead.
fn present(stage: &Workspace) -> Vec<VersionId> {
    let heads = || stage.catalog.tables.values().map(|head| head.version);
    let is_window = |head: &VersionId| matches!(stage.op(*head).step(), Some(Step::TimeWindow(_)));
    heads().chain(heads().filter(is_window).filter_map(|head| stage.version(head).input())).collect()
}
