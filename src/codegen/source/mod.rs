//! Where the generated code gets its first table.
//!
//! It reads the user's own file only if that is plain in every way that the engine needs (`plain`).
//! A small table with no file behind it is written out in the code. Any other is written to a file
//! beside the script (`copy`).

mod copy;
mod files;
mod plain;

use std::path::Path;
use std::sync::Arc;

pub use copy::TableCopy;

use super::program::Input;
use super::{Destination, Target, refusal};
use crate::base::error::Result;
use crate::base::words;
use crate::engine::exec::Context;
use crate::io::{Format, Source};
use crate::plan::Named;
use crate::plan::Node;
use crate::table::{Field, Scalar, Table};

/// The most rows that are written into the code when there is no file to read.
const INLINE_ROWS: usize = 1000;

#[derive(Clone, Debug)]
pub struct File {
    pub paths: Paths,
    /// `Csv` for any separator.
    pub format: Format,
    pub separator: char,
    pub header: bool,
    pub limit: Option<usize>,
    /// Some text is empty, and so must be told from null.
    pub empty_text: bool,
    pub line_breaks: bool,
}

#[derive(Clone, Debug)]
pub enum Paths {
    One(String),
    /// Every engine finds the same files with it, in the same order.
    Glob(String),
}

/// How the code starts a table.
pub struct Start {
    pub input: Input,
    /// The columns as the input holds them.
    pub fields: Vec<Field>,
    /// The columns that a copy holds in another form, and how to get them back.
    pub restored: Vec<Named>,
    pub remark: Option<String>,
}

/// The sources of one piece of code, and the copies that they need.
pub struct Sources<'a> {
    target: Target,
    context: &'a Context,
    /// What relative paths start from.
    folder: &'a Path,
    /// The file that the code goes to.
    script: Option<&'a Path>,
    /// The paths and globs that the table's steps load.
    loaded: Vec<&'a Path>,
    frozen: &'a [Arc<Node>],
    pub copies: Vec<TableCopy>,
}

impl<'a> Sources<'a> {
    pub fn new(
        target: Target,
        plan: &'a Node,
        frozen: &'a [Arc<Node>],
        to: Destination<'a>,
        context: &'a Context,
    ) -> Self {
        let path = |node: &'a Node| {
            if let Source::Path(path) = &node.op.scan()?.source { Some(&**path) } else { None }
        };
        let loaded = plan.all().into_iter().filter_map(path).collect();
        Self { target, context, folder: to.folder, script: to.script, loaded, frozen, copies: Vec::new() }
    }

    pub fn is_frozen(&self, stage: &Node) -> bool {
        is_among(stage, self.frozen)
    }

    pub fn start(&mut self, stage: &Node) -> Result<Start> {
        let table = &stage.table;
        let direct = |input: Input, remark: Option<String>| {
            Ok(Start { input, fields: table.schema().fields().to_vec(), restored: Vec::new(), remark })
        };
        let why = if let Some(read) = stage.op.scan()
            && let Source::Path(path) = &read.source
        {
            match self.plain_file(path, read, table)? {
                Ok(file) => {
                    let remark = (file.limit.is_some() && self.target == Target::Spark)
                        .then(|| "The limit was for exploring: this job reads every row.".into());
                    return direct(Input::File(Box::new(file)), remark);
                }
                Err(why) => why,
            }
        } else if table.rows() <= INLINE_ROWS {
            return direct(Input::Rows(rows_of(table)?), None);
        } else {
            format!(
                "there is no file to read, and more than {} to write out",
                words::count(INLINE_ROWS, "row")
            )
        };
        if stage.op.scan().is_some_and(|read| read.options.limit.is_some()) {
            return Err(refusal(
                why,
                "load it without `limit`, and the code can read a copy of the whole table",
            ));
        }
        self.copied(table, why)
    }
}

pub fn is_among(node: &Node, nodes: &[Arc<Node>]) -> bool {
    nodes.iter().any(|other| std::ptr::eq(node, &**other))
}

pub fn rows_of(table: &Table) -> Result<Vec<Vec<Scalar>>> {
    let columns = table.columns().iter().map(|column| column.array()).collect::<Result<Vec<_>>>()?;
    Ok((0..table.rows()).map(|row| columns.iter().map(|column| column.scalar(row)).collect()).collect())
}
