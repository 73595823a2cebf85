//! The plan: a tree of operations, each with the table that it gave.
//!
//! Every version is the root of one. Undone and replaced steps are not in it, and a table that is
//! used twice is one shared node.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hashbrown::HashSet;

use super::{Analysis, Join, Output, Step};
use crate::io::{LoadOptions, Source};
use crate::table::{Scalar, Table};

pub struct Node {
    pub op: Arc<Op>,
    /// None for a source, two for a join or a union, and else one.
    pub inputs: Vec<Arc<Node>>,
    /// The command, without any `into`.
    pub text: String,
    pub table: Table,
    /// `prune` has freed the table, which keeps its columns and has no rows.
    pub pruned: bool,
    /// Whether running `op` gives `table`. Not known at first for a stored version, which an earlier
    /// release may have made by other rules.
    pub agrees: OnceLock<bool>,
    pub live: Option<LiveStep>,
}

/// What only a step of a followed table has.
#[derive(Clone, Debug)]
pub struct LiveStep {
    /// For a time window, the time before which it expects no more rows.
    pub watermark: Option<Scalar>,
}

/// The nodes from a source to a table, by each one's first input.
pub type Lineage = [Arc<Node>];

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "each is made once, and shared")]
pub enum Op {
    Scan(Scan),
    /// Rows that were typed, or that a report showed.
    Values,
    Step(Step),
    Join(Join),
    /// The second input's rows after the first's, matched by column name.
    Union,
    /// A stored command that no longer binds, and why. Its table still reads.
    Unbound(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub source: Source,
    /// The options that the user gave.
    pub asked: LoadOptions,
    /// The same, with every decision of the reader filled in.
    pub options: LoadOptions,
    /// What a plain reader would get wrong; empty for a plain file.
    pub untidy: Vec<String>,
}

impl Node {
    /// One that this release has just run.
    pub fn new(op: Arc<Op>, inputs: Vec<Arc<Self>>, text: &str, table: Table) -> Self {
        Self { op, inputs, text: text.into(), table, pruned: false, agrees: OnceLock::from(true), live: None }
    }

    /// The first input's table, or a source's own.
    pub fn input(&self) -> &Table {
        self.inputs.first().map_or(&self.table, |input| &input.table)
    }

    /// The joined table or the appended file.
    pub fn other(&self) -> Option<&Arc<Self>> {
        self.inputs.get(1)
    }

    pub fn step(&self) -> Option<&Step> {
        self.op.step()
    }

    pub fn analysis(&self) -> Analysis<'_> {
        Analysis::of(&self.op, self.input().schema(), self.table.schema())
    }

    /// Where one of its columns comes from.
    pub fn output(&self, column: &str) -> Option<Output<'_>> {
        Some(self.analysis().outputs.swap_remove(self.table.schema().index_of(column)?))
    }

    /// Whether its own rows or its first input's are gone.
    pub fn lacks_rows(&self) -> bool {
        self.pruned || self.inputs.first().is_some_and(|input| input.pruned)
    }

    pub fn lineage(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let mut lineage =
            Vec::from_iter(std::iter::successors(Some(self), |node| node.inputs.first()).cloned());
        lineage.reverse();
        lineage
    }

    /// This node and every one under it, each once.
    pub fn all(&self) -> Vec<&Self> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = vec![self];
        while let Some(node) = waiting.pop() {
            waiting.extend(
                node.inputs.iter().filter(|input| seen.insert(Arc::as_ptr(input))).map(|input| &**input),
            );
            found.push(node);
        }
        found
    }
}

/// A chain can be thousands of steps long, which is too deep to drop or to print by recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let mut waiting = std::mem::take(&mut self.inputs);
        while let Some(input) = waiting.pop() {
            if let Some(mut node) = Arc::into_inner(input) {
                waiting.append(&mut node.inputs);
            }
        }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("text", &self.text).field("op", &self.op).finish_non_exhaustive()
    }
}

impl Op {
    /// Whether running it starts another program.
    pub fn starts_program(&self) -> bool {
        matches!(self.step(), Some(Step::TimeWindow(window)) if matches!(window.output, super::WindowOutput::Apply(_)))
    }

    pub fn step(&self) -> Option<&Step> {
        if let Self::Step(step) = self { Some(step) } else { None }
    }

    pub fn scan(&self) -> Option<&Scan> {
        if let Self::Scan(scan) = self { Some(scan) } else { None }
    }
}
