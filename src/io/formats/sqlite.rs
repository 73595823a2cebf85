//! Reads a table, a view or a query's answer from a SQLite database, which is opened read-only.
//!
//! SQLite has no dates, and any column may hold any value. So values are typed as JSON's are.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Statement};

use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::memory;
use crate::base::program::POLL;
use crate::base::quote::quoted;
use crate::base::time::Zone;
use crate::base::words;
use crate::io::chunks::{self, Chunk, NextChunk};
use crate::io::formats::csv::no_such_table;
use crate::io::infer::{self, Cell, Cells, Rows, Rules, Tally};
use crate::io::input::Input;
use crate::io::report::{Draft, Report};
use crate::io::scan::Scan;
use crate::io::{LoadOptions, Relation, limits, names};

pub const MARK: &[u8] = b"SQLite format 3\0";

const TABLES: &str = r"select name from sqlite_schema
    where type in ('table', 'view') and name not like 'sqlite\_%' escape '\' order by rowid";

pub fn read(input: &Input, path: &Path, options: &LoadOptions, zone: &Zone, job: &Job) -> Result<Draft> {
    let copy = (input.compression.is_some() || !path.is_file()).then(|| copied(input, job)).transpose()?;
    // A relative path that starts with `file:` would be taken for a URI.
    let path = std::path::absolute(copy.as_ref().map_or(path, |copy| copy.path()))?;
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(fault)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false).map_err(fault)?;
    let mut report = Report::default();
    let (written, blocks) = interruptible(&database, job, || {
        let mut statement = statement(&database, options)?;
        let names = Vec::from_iter(statement.column_names().map(names::tidied));
        Ok((names, Blocks::of(&mut statement, options.limit, &mut report, job)?))
    })?;
    let (names, cut) = (names::unique(written, &mut report), report.cut);
    let (arrays, _) =
        infer::read(&blocks, &names, &Rules::new(options, zone), Scan::default(), &mut report, job)?;
    report.cut = cut;
    report.untidy("a database");
    Ok(Draft { names, arrays, options: options.clone(), report })
}

/// SQLite reads only plain files.
fn copied(input: &Input, job: &Job) -> Result<tempfile::NamedTempFile> {
    let mut copy = tempfile::NamedTempFile::new()?;
    std::io::copy(&mut input.whole(job)?.raw(0), &mut copy)?;
    Ok(copy)
}

fn fault(cause: rusqlite::Error) -> Error {
    Error::new(match cause {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        rusqlite::Error::MultipleStatement => "a query is one statement".into(),
        other => other.to_string(),
    })
}

/// A query may work for ever without giving a row, so another thread watches for Ctrl-C.
fn interruptible<T>(database: &Connection, job: &Job, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (handle, (working, ended)) = (database.get_interrupt_handle(), mpsc::channel::<()>());
    let watched = job.muted();
    std::thread::spawn(move || {
        while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if watched.check().is_err() {
                handle.interrupt();
            }
        }
    });
    let result = work();
    drop(working);
    job.check().and(result)
}

fn statement<'a>(database: &'a Connection, options: &LoadOptions) -> Result<Statement<'a>> {
    let Some(Relation::Query(query)) = &options.relation else {
        let name = quoted(&table_name(database, options)?, '"');
        // An index would give the rows in its own order.
        return database.prepare(&format!("select * from {name} not indexed")).map_err(fault);
    };
    // Otherwise a misspelt name in double quotes is taken for text.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(fault)?;
    let statement = database.prepare(query).map_err(fault)?;
    if !statement.readonly() {
        fail!("the query would change the database, and `load` only reads");
    } else if statement.column_count() == 0 {
        fail!("the query gives no columns");
    }
    Ok(statement)
}

fn table_name(database: &Connection, options: &LoadOptions) -> Result<String> {
    let list =
        || database.prepare(TABLES)?.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>();
    let mut tables = list().map_err(fault)?;
    let Some(first) = tables.first() else { fail!("it has no tables") };
    let listed = format!(
        "it has {}",
        tables
            .iter()
            .take(20)
            .map(|name| format!("`{}`", words::excerpt(name)))
            .collect::<Vec<_>>()
            .join(", ")
    );
    let index = match (&options.relation, options.table) {
        (Some(Relation::Table(typed)), _) => {
            tables.iter().position(|name| name.eq_ignore_ascii_case(typed)).ok_or_else(|| {
                let near = words::closest(typed, tables.iter().map(String::as_str));
                Error::new(format!("it has no table named `{}`", words::excerpt(typed)))
                    .with_hint(near.map_or(listed, words::did_you_mean))
            })?
        }
        (_, Some(number)) if number > tables.len() => return Err(no_such_table(number, tables.len())),
        (_, Some(number)) => number - 1,
        (_, None) if tables.len() == 1 => 0,
        (_, None) => {
            let error =
                Error::new(format!("say which of its {} to load", words::count(tables.len(), "table")));
            let example = Relation::Table(first.clone());
            return Err(error.with_hint(format!("{listed}; add `{example}`, or `query 'SQL'`")));
        }
    };
    Ok(tables.swap_remove(index))
}

/// A statement's rows as cells. They are kept, since types take several passes and a query need not repeat itself.
struct Blocks(Vec<Cells>);

impl Blocks {
    fn of(statement: &mut Statement, limit: Option<usize>, report: &mut Report, job: &Job) -> Result<Self> {
        let (width, mut rows) = (statement.column_count(), statement.query([]).map_err(fault)?);
        let (mut blocks, mut cells, mut spelling) = (Vec::new(), Cells::default(), Vec::new());
        let (mut count, mut bytes) = (0, 0);
        cells.restart(width);
        cells.native = true;
        while let Some(row) = rows.next().map_err(fault)? {
            if limit == Some(count) {
                report.cut = limit;
                break;
            }
            count += 1;
            for column in 0..width {
                let value = row.get_ref(column).map_err(fault)?;
                if matches!(value, ValueRef::Blob(_)) {
                    report.mention("bytes as hexadecimal text");
                }
                let cell =
                    cell(value, &mut spelling).map_err(|error| error.within(format!("row {count}")))?;
                memory::reserve(&mut cells.bytes, cell.text.len() + 3);
                cells.push(cell);
            }
            cells.end_row()?;
            if cells.bytes.len() >= chunks::chunk_bytes(width, job) {
                bytes += cells.bytes.len() + 4 * cells.starts.len();
                limits::check_memory(count as u64, 2 * bytes as u64, job)?;
                blocks.push(cells.clone());
                cells.restart(width);
            }
        }
        blocks.push(cells);
        Ok(Self(blocks))
    }
}

fn cell<'a>(value: ValueRef<'a>, spelling: &'a mut Vec<u8>) -> Result<Cell<'a>> {
    spelling.clear();
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) if bytes.len() > limits::ROW_BYTES => {
            fail!("a value is longer than the limit of {}", words::bytes(limits::ROW_BYTES as u128))
        }
        ValueRef::Text(text) if simdutf8::basic::from_utf8(text).is_err() => fail!("some text is not UTF-8"),
        ValueRef::Text(text) => return Ok(Cell { text, quoted: true }),
        ValueRef::Null => {}
        ValueRef::Integer(number) => write!(spelling, "{number}")?,
        ValueRef::Real(number) => write!(spelling, "{number:?}")?,
        ValueRef::Blob(bytes) => {
            memory::reserve(spelling, 2 * bytes.len() + 2);
            spelling.extend(br"\x");
            bytes.iter().try_for_each(|byte| write!(spelling, "{byte:02x}"))?;
        }
    }
    Ok(Cell { text: spelling, quoted: matches!(value, ValueRef::Blob(_)) })
}

impl Rows for Blocks {
    fn open(&self) -> Result<NextChunk<'_>> {
        Ok(chunks::counted(self.0.len(), 1))
    }

    fn split(&self, chunk: Chunk, _: &mut Vec<u8>, _: usize, cells: &mut Cells) -> Result<Tally> {
        cells.clone_from(&self.0[chunk.offset as usize]);
        Ok(Tally::default())
    }
}
