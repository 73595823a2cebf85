//! Makes the live versions again with the rows so far: for the screen in a snapshot, and for a statement in the catalog.

use std::sync::{Arc, OnceLock};

use super::graph::{Input, LiveVersion, SOURCE};
use super::{Following, Status};
use crate::base::error::{Error, ErrorKind, Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::engine::exec;
use crate::engine::exec::stream::follow::{Growth, Health, Plan, Shown, View};
use crate::plan::{LiveStep, Node, Op};
use crate::table::{Schema, Table};
use crate::workspace::Workspace;
use crate::workspace::catalog::{Origin, Version, VersionId};
use crate::workspace::commands::run;

/// A live table with the rows so far.
pub struct LiveTable {
    pub lineage: Vec<Arc<Node>>,
    pub growth: Growth,
    pub health: Health,
    pub status: Status,
}

struct Remade {
    /// For each place in the graph that was needed, its new version.
    versions: Vec<Option<(VersionId, Shown)>>,
    health: Health,
    status: Status,
}

impl Remade {
    fn at(&self, place: usize) -> Result<&(VersionId, Shown)> {
        let Some(Some(made)) = self.versions.get(place) else {
            fail!("internal error: a live step was not made")
        };
        Ok(made)
    }

    fn id_of(&self, input: &Input) -> Result<VersionId> {
        match input {
            Input::Live(place) => Ok(self.at(*place)?.0),
            Input::Still(id) => Ok(*id),
        }
    }
}

impl Workspace {
    /// The current table with the rows so far. Nothing is added to the history.
    pub fn live_view(&self, job: &Job) -> Result<LiveTable> {
        let name = self.current_name()?;
        let Some((following, place)) =
            self.following.as_ref().and_then(|it| Some((it, it.graph.place_of(&name)?)))
        else {
            fail!("this table is not being followed")
        };
        let mut snapshot = self.snapshot();
        let remade = snapshot.remake(following, &[place], job)?;
        let (id, shown) = remade.at(place)?;
        let (lineage, growth) = (snapshot.plan_of(*id)?.lineage(), shown.growth.clone());
        Ok(LiveTable { lineage, growth, health: remade.health, status: remade.status })
    }

    /// Gives each live table a version with the rows so far, and logs that as `text`. `undo` still takes back a step.
    pub(super) fn commit(&mut self, text: &str, job: &Job) -> Result<()> {
        let Some(mut following) = self.following.clone() else { return Ok(()) };
        let places = Vec::from_iter(following.graph.tables.iter().map(|(_, place)| *place));
        let remade = self.remake(&following, &places, job)?;
        remade.health.troubles().into_iter().for_each(|trouble| job.note(trouble));
        remade.versions.iter().flatten().for_each(|(_, shown)| self.budget.count(&shown.table));
        let current = self.current.clone();
        for (name, place) in &following.graph.tables {
            let head = self.catalog.tables.get(name).filter(|_| !following.commits.is_empty()).cloned();
            let mut id = remade.at(*place)?.0;
            // A query's answer may be the followed table's own rows, and yet has another history.
            if let Some(head) = head.as_ref().filter(|_| *name != following.name) {
                let previous = previous_of(self.version(head.version), self.version(id).input());
                let node = self.plan_of(id)?;
                id = self.add_version(name, Version { previous, ..self.copy_of(id) });
                _ = self.version(id).node.set(node);
            }
            self.move_head(name, id, head.map(|head| head.redo).unwrap_or_default(), text);
        }
        self.current = current.or(Some(following.name.clone()));
        following.commits.push_back(remade.at(SOURCE)?.0);
        following.committed = Some(remade.status.changes);
        self.following = Some(following);
        Ok(())
    }

    /// Adds a version for each step that leads to one of `ends`.
    fn remake(
        &mut self,
        Following { live, name, graph, .. }: &Following,
        ends: &[usize],
        job: &Job,
    ) -> Result<Remade> {
        let needed = graph.needed_for(ends.iter().copied());
        let chain = Vec::from_iter(graph.chain().into_iter().filter(|place| needed[*place]));
        let (View { source, steps, health }, status) = live.view(chain.len(), job)?;
        let mut next_id =
            steps.iter().map(|step| step.table.next_row_id()).fold(source.next_row_id(), i64::max);
        let source = Shown {
            op: graph.source().op.get().cloned().unwrap_or_else(|| Arc::new(Op::Values)),
            table: source,
            agrees: graph.source().input().is_none(),
            is_cut: health.dropped > 0,
            watermark: None,
            growth: Growth { is_at_end: true, ..Growth::default() },
        };
        let mut flowed = [(SOURCE, source)].into_iter().chain(chain.into_iter().zip(steps)).peekable();
        let mut remade = Remade { versions: Vec::new(), health, status };
        for (place, step) in graph.versions.iter().enumerate() {
            if !needed[place] {
                remade.versions.push(None);
                continue;
            }
            let inputs = step.inputs.iter().map(|input| remade.id_of(input)).collect::<Result<Vec<_>>>()?;
            let shown = match flowed.next_if(|(own, _)| *own == place) {
                Some((_, shown)) => shown,
                None => self.rerun(step, &inputs, next_id, &mut remade, job)?,
            };
            next_id = next_id.max(shown.table.next_row_id());
            let id = self.add_live_version(name, &step.version, &inputs, &shown)?;
            remade.versions.push(Some((id, shown)));
        }
        Ok(remade)
    }

    /// Runs a step that the flow does not have, such as the join to a subquery. If it fails it keeps its last table.
    fn rerun(
        &self,
        step: &LiveVersion,
        inputs: &[VersionId],
        next_id: i64,
        remade: &mut Remade,
        job: &Job,
    ) -> Result<Shown> {
        let text = &step.version.text;
        let run = || {
            if step.version.input().is_none() {
                let rows = run::query_again(self, &step.version, inputs, &job.muted())?;
                let table = rows.reserving_ids(next_id).with_new_rows(rows.named_columns().collect());
                return Ok((Arc::new(Op::Values), table, true));
            }
            let op = self.bind_again(&step.version, (inputs[0], inputs.get(1).copied()))?;
            let rows = |id: &VersionId| Ok(self.rows_of(*id)?.reserving_ids(next_id));
            let tables = inputs.iter().map(rows).collect::<Result<Vec<_>>>()?;
            let table = exec::apply(&op, &Vec::from_iter(&tables), &self.context(job).muted())?;
            Ok::<_, Error>((Arc::new(op), table, true))
        };
        let (op, table, agrees) = match run() {
            Err(error) if error.kind == ErrorKind::Failed => {
                let op = Arc::new(Op::Unbound(error.to_string()));
                remade.health.failure.get_or_insert(error.within(format!("`{}`", words::excerpt(text))));
                (op, step.version.table.clone(), false)
            }
            made => made?,
        };
        let is_cut = step.live_inputs().any(|place| remade.at(place).is_ok_and(|(_, input)| input.is_cut));
        if is_cut && !op.step().is_some_and(|step| step.is_row_wise()) {
            remade.health.partial.get_or_insert_with(|| text.clone());
        }
        Ok(Shown { op, table, agrees, is_cut, watermark: None, growth: Growth::default() })
    }

    fn add_live_version(
        &mut self,
        name: &str,
        old: &Version,
        inputs: &[VersionId],
        shown: &Shown,
    ) -> Result<VersionId> {
        let Shown { op, table, agrees, watermark, .. } = shown.clone();
        let origin = old.origin_with(inputs);
        let inputs = &inputs[..old.step_inputs().count()];
        let mut numbering = inputs.first().map_or(old, |input| self.version(*input)).numbering.clone();
        numbering.extend(table.next_row_id(), name);
        let version = Version {
            number: self.catalog.next_number(),
            origin,
            previous: previous_of(old, inputs.first().copied()),
            table: table.clone(),
            op: OnceLock::from(op.clone()),
            numbering,
            was_stored: !agrees,
            pruned: false,
            ..old.clone()
        };
        let node = Node {
            op,
            inputs: inputs.iter().map(|input| self.plan_of(*input)).collect::<Result<_>>()?,
            text: old.text.clone(),
            table,
            pruned: false,
            agrees: agrees.into(),
            live: Some(LiveStep { watermark }),
        };
        let id = self.catalog_mut().add_version(version);
        _ = self.version(id).node.set(Arc::new(node));
        Ok(id)
    }

    fn bind_again(&self, step: &Version, inputs: (VersionId, Option<VersionId>)) -> Result<Op> {
        match step.origin {
            Origin::Append { .. } => Ok(Op::Union),
            _ => self.rebind(&step.text, &step.setting, inputs, &self.job()),
        }
    }

    /// A step as a flow takes it.
    pub(super) fn plan_for(&self, version: &Arc<Version>) -> Result<Plan> {
        let (scope, step) = (self.snapshot(), version.clone());
        let bind = move |input: &Schema| {
            let (scope, id) = scope.with_blank(input);
            scope.bind_again(&step, (id, step.other()))
        };
        let other = version.other().map(|id| self.rows_of(id)).transpose()?.cloned();
        Ok(Plan { text: version.text.clone(), bind: Arc::new(bind), other })
    }

    /// A snapshot that also has a version of these columns, to bind a step to.
    pub(super) fn with_blank(&self, schema: &Schema) -> (Self, VersionId) {
        let mut scope = self.snapshot();
        let blank = self.new_version("", Origin::Values, Op::Values, Table::chained(schema, [].into_iter()));
        let id = scope.catalog_mut().add_version(blank);
        (scope, id)
    }
}

/// Where `undo` goes from the version that takes the place of `old`, and has this input.
fn previous_of(old: &Version, input: Option<VersionId>) -> Option<VersionId> {
    if old.previous.is_some() && old.previous == old.input() { input } else { old.previous }
}
