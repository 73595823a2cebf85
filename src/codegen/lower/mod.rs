//! Turns steps into the plain operations of a [`Program`].
//!
//! Whatever a target lacks is rewritten here, once for all targets, in terms of what it has; so a
//! printer meets only what `native` allows. Helper columns start with `_` and last for one step.

mod aggregate;
mod cast;
mod empty_windows;
mod expr;
mod frames;
mod grid;
mod join;
mod native;
mod pairs;
mod rel;
mod steps;
mod stretches;
mod time_window;
mod window;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use rel::Rel;

use super::build::{column, named};
use super::program::{Block, Input, Program, Relation};
use super::source::{Sources, TableCopy, rows_of};
use super::{Target, limits, refused_in};
use crate::base::error::{Result, fail};
use crate::engine::exec::{self, Context};
use crate::plan::{self, Lineage, Node};
use crate::plan::{Expr, SortKey, Step};
use crate::table::{Field, Schema, Table, Type};

struct Lowerer<'a> {
    target: Target,
    context: &'a Context,
    sources: Sources<'a>,
    blocks: Vec<Block>,
    /// The block being made.
    block: Block,
    /// The input of the step being lowered.
    input: Table,
    /// In lower case: the user's column names, and the helpers of this step.
    user_names: HashSet<String>,
    helpers: HashSet<String>,
    wide: bool,
    /// See [`limits::Needs`]; for the step being lowered.
    masked_casts: bool,
    /// The result of each node that has been lowered, by its address, since a query may read one many times.
    done: HashMap<usize, Rel>,
}

pub fn lower<'a>(
    target: Target,
    plan: &Arc<Node>,
    sources: Sources<'a>,
    context: &'a Context,
) -> Result<(Program, Vec<TableCopy>)> {
    let user_names =
        plan.all().into_iter().flat_map(|node| node.table.schema().names()).map(str::to_lowercase).collect();
    let mut lowerer = Lowerer {
        target,
        context,
        sources,
        blocks: Vec::new(),
        block: Block { comments: Vec::new(), relations: Vec::new() },
        input: Table::new(Vec::<(&str, crate::table::Array)>::new()),
        user_names,
        helpers: HashSet::new(),
        wide: false,
        masked_casts: false,
        done: HashMap::new(),
    };
    let result = lowerer.plan(plan)?;
    let columns = plan.table.schema().names().map(String::from);
    let program = Program {
        blocks: lowerer.blocks,
        columns: columns.collect(),
        order: result.order,
        wide: lowerer.wide,
    };
    Ok((program, lowerer.sources.copies))
}

impl Lowerer<'_> {
    fn plan(&mut self, plan: &Arc<Node>) -> Result<Rel> {
        let mut result: Option<Rel> = None;
        let inserts = |stage: &Node| matches!(stage.step(), Some(Step::Insert(_)));
        for run in plan.lineage().chunk_by(|a, b| inserts(a) && inserts(b)) {
            let stage = &run[run.len() - 1];
            if let Some(done) = self.done.get(&Arc::as_ptr(stage).addr()) {
                result = Some(done.clone());
                continue;
            }
            let other = stage.other().map(|other| self.plan(other)).transpose()?;
            let rel = self.stage(run, result, other).map_err(refused_in(self.target, &stage.text))?;
            self.done.insert(Arc::as_ptr(stage).addr(), rel.clone());
            result = Some(rel);
        }
        result.ok_or_else(|| crate::base::error::Error::new("there are no steps to write as code"))
    }

    /// One block of the code. `run` is one stage, or any number of `insert`s in a row.
    fn stage(&mut self, run: &Lineage, previous: Option<Rel>, other: Option<Rel>) -> Result<Rel> {
        let stage = &run[run.len() - 1];
        self.context.job.check()?;
        // A followed table may have dropped the rows that its steps read.
        run.iter()
            .filter(|node| node.live.is_none())
            .try_for_each(|node| exec::verify(node, self.context))?;
        let needs = limits::check(self.target, stage, self.context)?;
        self.wide |= needs.wide;
        self.masked_casts = needs.masked_casts;
        self.block.comments.extend(run.iter().map(|stage| stage.text.clone()));
        self.input = stage.input().clone();
        let live = previous.iter().chain(&other).flat_map(|rel| rel.fields());
        self.helpers = live.map(|field| field.name.to_lowercase()).collect();
        let schema = stage.table.schema();
        let mut rel = match (previous, &*stage.op, other) {
            (None, ..) => self.source(stage)?,
            (Some(rel), plan::Op::Step(Step::Insert(_)), _) => {
                let added = stage.table.slice(stage.table.rows() - run.len()..stage.table.rows());
                let added = self.starting(Input::Rows(rows_of(&added)?), schema.fields().to_vec());
                self.append(rel, added, schema)?
            }
            (Some(mut rel), plan::Op::Step(step), _) => {
                self.step(&mut rel, step, schema)?;
                rel
            }
            (Some(mut rel), plan::Op::Join(join), Some(other)) => {
                self.join_step(&mut rel, other, join)?;
                rel
            }
            (Some(rel), plan::Op::Union, Some(other)) => self.append(rel, other, schema)?,
            (Some(_), plan::Op::Scan(_) | plan::Op::Values | plan::Op::Unbound(_), _)
            | (Some(_), plan::Op::Join(_) | plan::Op::Union, None) => fail!("its inputs are not known"),
        };
        self.shorten_order(&mut rel)?;
        let outputs = schema.names().map(|name| Ok(named(name, rel.column(name)?))).collect::<Result<_>>()?;
        self.project(&mut rel, outputs);
        let name = self.target.relation_name(self.blocks.len() + 1, None);
        self.name_as(&mut rel, name);
        let empty = Block { comments: Vec::new(), relations: Vec::new() };
        self.blocks.push(std::mem::replace(&mut self.block, empty));
        Ok(rel)
    }

    fn source(&mut self, stage: &Node) -> Result<Rel> {
        let start = self.sources.start(stage)?;
        if self.sources.is_frozen(stage) {
            self.remark(
                "windrow worked these rows out. They do not change with the data that they came from.",
            );
        }
        if let Some(remark) = &start.remark {
            self.remark(remark);
        }
        let mut rel = self.starting(start.input, start.fields);
        self.derive(&mut rel, &start.restored)?;
        Ok(rel)
    }

    /// A relation of `input`, with its rows numbered if the engine keeps no order.
    fn starting(&mut self, input: Input, mut fields: Vec<Field>) -> Rel {
        let mut order = Vec::new();
        if !self.target.keeps_order() {
            fields.push(Field { name: self.helper("row").into(), ty: Type::Int });
            order.extend(fields.last().map(|row| SortKey::ascending(column(row))));
        }
        Rel { relation: Relation { name: String::new(), input, fields, ops: Vec::new() }, order }
    }

    /// A column name that nothing else has.
    fn helper(&mut self, hint: &str) -> String {
        let taken = |name: &str| self.user_names.contains(name) || self.helpers.contains(name);
        let name = Schema::unique_name(&format!("_{hint}"), taken);
        self.helpers.insert(name.clone());
        name
    }

    /// Adds a line to this step's comment.
    fn remark(&mut self, remark: &str) {
        if !self.block.comments.iter().any(|known| known == remark) {
            self.block.comments.push(remark.into());
        }
    }

    fn remark_if_unpartitioned(&mut self, by: &[Expr]) {
        if self.target == Target::Spark && by.is_empty() {
            self.remark("With no `by`, Spark brings all the rows of this step into a single partition.");
        }
    }

    /// Gives `rel` a name, if it has none, so that other relations can read it.
    fn share(&mut self, rel: &mut Rel, hint: &str) -> String {
        if let (Input::Relation(name), []) = (&rel.relation.input, &rel.relation.ops[..]) {
            return name.clone();
        }
        let stem = self.target.relation_name(self.blocks.len() + 1, Some(hint));
        let name =
            Schema::unique_name(&stem, |name| self.block.relations.iter().any(|known| known.name == name));
        self.name_as(rel, name.clone());
        name
    }

    fn name_as(&mut self, rel: &mut Rel, name: String) {
        let (input, fields) = (Input::Relation(name.clone()), rel.fields().to_vec());
        let reader = Relation { name: String::new(), input, fields, ops: Vec::new() };
        self.block.relations.push(Relation { name, ..std::mem::replace(&mut rel.relation, reader) });
    }

    /// A second reader of the rows of `rel`.
    fn branch(&mut self, rel: &mut Rel, hint: &str) -> Rel {
        self.share(rel, hint);
        rel.clone()
    }
}
