//! A loaded table as a file beside the script: Parquet, or CSV for PostgreSQL.

use std::path::{Path, PathBuf};

use super::files::spelled;
use super::plain::stops_psql;
use super::{File, Paths, Sources, Start};
use crate::base::error::Result;
use crate::codegen::build::{column, named, text};
use crate::codegen::probe::any_text;
use crate::codegen::program::Input;
use crate::codegen::{Target, refusal};
use crate::engine::exec;
use crate::functions::text::REPLACE;
use crate::io::{self, Format, LoadOptions};
use crate::plan::{Expr, Named, Step};
use crate::table::{Table, Type};

/// A file that the code reads, and that is to be saved with it.
#[derive(Clone, Debug)]
pub struct TableCopy {
    pub path: PathBuf,
    pub table: Table,
    /// The table as it was loaded, to know it again.
    original: Table,
}

impl Sources<'_> {
    /// Starts from a copy of `table`. `why` says what is wrong with its own source.
    pub(super) fn copied(&mut self, table: &Table, why: String) -> Result<Start> {
        let is_file = |path: &&Path| {
            let whole = self.folder.join(path);
            !io::is_stream(&whole) && (whole.is_file() || !whole.exists())
        };
        let Some(script) = self.script.filter(is_file) else {
            let ending = if matches!(self.target, Target::DuckDb | Target::Postgres) { "sql" } else { "py" };
            let command = format!("code {} to job.{ending}", self.target.name());
            return Err(refusal(
                why,
                format!("`{command}` writes the loaded table beside the code, which reads that"),
            ));
        };
        let (stored, restored) = self.storable(table)?;
        let is_same = |copy: &&TableCopy| {
            copy.original.schema().fields() == table.schema().fields()
                && copy.original.columns().iter().zip(table.columns()).all(|(a, b)| a.same(b))
        };
        let path = match self.copies.iter().find(is_same) {
            Some(copy) => copy.path.clone(),
            None => {
                let path = self.next_path(script)?;
                let saved =
                    if self.target == Target::Postgres { plain_header(&stored) } else { stored.clone() };
                self.copies.push(TableCopy { path: path.clone(), table: saved, original: table.clone() });
                path
            }
        };
        let name = spelled(self.target, &path).map_err(|why| refusal(why, ANOTHER_FOLDER))?;
        let format = if self.target == Target::Postgres { Format::Csv } else { Format::Parquet };
        let file = File::new(Paths::One(name), format, &LoadOptions::default(), &stored)?;
        Ok(Start {
            input: Input::File(Box::new(file)),
            fields: stored.schema().fields().to_vec(),
            restored,
            remark: Some(format!("This reads a copy of the loaded table, since {why}.")),
        })
    }

    /// `job.sql.1.parquet`, or another ending where a glob of the steps would load the copy too.
    fn next_path(&self, script: &Path) -> Result<PathBuf> {
        let name = script.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_start_matches(['_', '.']);
        let endings = if self.target == Target::Postgres { ["csv", "txt"] } else { ["parquet", "pq"] };
        let paths =
            endings.map(|ending| script.with_file_name(format!("{stem}.{}.{ending}", self.copies.len() + 1)));
        let free = paths.into_iter().find(|path| !self.would_load(path));
        free.ok_or_else(|| {
            refusal("the copy of the table would lie among the files that it loads", ANOTHER_FOLDER)
        })
    }

    /// The table in a form that the target reads back whole, and what undoes that.
    fn storable(&self, table: &Table) -> Result<(Table, Vec<Named>)> {
        let escapes = self.target == Target::Postgres && any_text(table, stops_psql)?;
        let replaced = |value: &Expr, old: &str, new: &str| {
            Expr::call(&REPLACE, vec![value.clone(), text(old), text(new)], Type::Text)
        };
        let (mut stored, mut restored) = (Vec::new(), Vec::new());
        for field in table.schema().fields() {
            let (name, value) = (&*field.name, column(field));
            if matches!(field.ty, Type::Duration(_)) && !self.target.keeps_order() {
                stored.push(named(name, value.ticks()));
                restored.push(named(name, Expr::column(name, Type::Int).ticks_as(&field.ty)));
            } else if field.ty == Type::Text && escapes {
                stored.push(named(name, replaced(&value, "\\", "\\\\")));
                restored.push(named(name, replaced(&value, "\\\\", "\\")));
            }
        }
        Ok((exec::run(&Step::Derive(stored), table, self.context)?, restored))
    }
}

const ANOTHER_FOLDER: &str = "write the code to another folder";

/// psql skips the header, but a name could still stop it.
fn plain_header(table: &Table) -> Table {
    if !table.schema().names().any(stops_psql) {
        return table.clone();
    }
    Table::new(
        table
            .columns()
            .iter()
            .enumerate()
            .map(|(index, column)| (format!("column_{}", index + 1), column.clone())),
    )
}
