//! What the printers print: for each step, a few plain operations that the target has natively.
//!
//! Expressions are the plan's, narrowed by `lower`: operands have one type, keys are bare columns,
//! and `Shift` may take a second argument, the number of times to move.

use super::source::File;
use crate::base::time::Span;
use crate::plan::{Expr, Named, SortKey};
use crate::table::{Field, Scalar};

#[derive(Debug)]
pub struct Program {
    pub blocks: Vec<Block>,
    /// The columns of the answer. The last block may have more, which only carry the row order.
    pub columns: Vec<String>,
    pub order: Vec<SortKey>,
    /// Some exact value has more than 18 digits.
    pub wide: bool,
}

/// One step. The last relation is its result, and the others are parts of it.
#[derive(Debug)]
pub struct Block {
    /// The command, then anything that the reader of the code should know.
    pub comments: Vec<String>,
    pub relations: Vec<Relation>,
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    pub input: Input,
    /// The columns of the input.
    pub fields: Vec<Field>,
    /// Each operation, and the columns after it.
    pub ops: Vec<(Op, Vec<Field>)>,
}

/// For an engine that keeps no row order, the last field of a file or of rows numbers them.
#[derive(Clone, Debug)]
pub enum Input {
    Relation(String),
    File(Box<File>),
    Rows(Vec<Vec<Scalar>>),
}

#[derive(Clone, Debug)]
pub enum Op {
    Derive(Vec<Named>),
    Select(Vec<Named>),
    Filter(Expr),
    Sort(Vec<SortKey>),
    Head(usize),
    /// This and the next two are only for engines that keep a row order.
    Tail(usize),
    Reverse,
    Distinct(Vec<String>),
    /// Engines that keep a row order sort the groups. For the others, `order` is that of `first`.
    Aggregate {
        by: Vec<String>,
        order: Vec<SortKey>,
        outputs: Vec<Named>,
    },
    /// Each row `count` times, numbered from 0 in a new column. A null count drops the row.
    Repeat {
        name: String,
        count: Expr,
    },
    Join(Join),
    /// The rows of another relation with the same columns.
    Append(String),
    /// Spark's own `window`: each row once for each window that holds it, with the two bounds.
    Windows {
        time: String,
        size: Span,
        step: Span,
        offset: Span,
        bounds: [String; 2],
    },
}

/// The two sides have no name in common, and the right side's keys are dropped.
#[derive(Clone, Debug)]
pub struct Join {
    pub right: String,
    /// With none, every row meets every row.
    pub keys: Vec<(String, String)>,
    pub inner: bool,
    pub nulls_match: bool,
    /// The two time columns of an as-of join, in which the right one is unique for its keys.
    pub asof: Option<(String, String)>,
}

impl Relation {
    /// Each operation, with the columns before and after it.
    pub fn steps(&self) -> impl Iterator<Item = (&[Field], &Op, &[Field])> {
        let before = std::iter::once(&self.fields).chain(self.ops.iter().map(|(_, fields)| fields));
        before.zip(&self.ops).map(|(before, (op, after))| (&before[..], op, &after[..]))
    }

    pub fn result_fields(&self) -> &[Field] {
        self.ops.last().map_or(&self.fields, |(_, fields)| fields)
    }
}

impl Block {
    pub fn rewrites_a_column(&self) -> bool {
        let rewrites = |(before, op, _): (&[Field], &Op, &[Field])| {
            let Op::Derive(outputs) = op else { return false };
            outputs.iter().any(|output| before.iter().any(|field| *field.name == output.name))
        };
        self.relations.iter().flat_map(Relation::steps).any(rewrites)
    }
}

impl Program {
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.blocks.iter().flat_map(|block| &block.relations)
    }

    pub fn result_name(&self) -> &str {
        self.relations().last().map_or("", |relation| &relation.name)
    }
}

/// The name of a key, which lowering has made a bare column.
pub fn key_name(key: &Expr) -> &str {
    key.as_column().unwrap_or_default()
}

/// The columns that a `Select` drops, if that is all it does.
pub fn only_drops<'a>(before: &'a [Field], outputs: &[Named]) -> Option<Vec<&'a str>> {
    let mut kept = outputs.iter().peekable();
    let is_next = |output: &&Named, name: &str| output.name == name && output.is_kept();
    let names = before.iter().map(|field| &*field.name);
    let dropped = names.filter(|name| kept.next_if(|output| is_next(output, name)).is_none()).collect();
    kept.next().is_none().then_some(dropped)
}

/// The old and new names of the columns that a `Select` renames, if that is all it does.
pub fn only_renames<'a>(before: &'a [Field], outputs: &'a [Named]) -> Option<Vec<(&'a str, &'a str)>> {
    let pairs = || before.iter().zip(outputs);
    let same =
        before.len() == outputs.len() && pairs().all(|(old, new)| new.expr.as_column() == Some(&old.name));
    same.then(|| pairs().map(|(old, new)| (&*old.name, &*new.name)).filter(|(old, new)| old != new).collect())
}
