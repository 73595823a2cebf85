//! A stage's table as SQL sees it: columns that belong to tables, may share a name, and may be out of sight.

use super::tree::{Path, Query};
use super::{Id, print};
use crate::base::error::{Error, Place, Result};
use crate::base::words::{self, loosened};
use crate::lang::bind::columns_are;
use crate::lang::syntax::{Name, Node, shown};
use crate::table::Schema;

#[derive(Clone, Debug)]
pub struct Relation {
    pub id: Id,
    /// It may have more than `columns`, which no name in the query can reach.
    pub schema: Schema,
    pub columns: Vec<Column>,
    /// What `steps` calls it.
    pub title: String,
    /// In a correlated subquery: the column that says for which values of the enclosing query a row is.
    pub link: Option<String>,
    /// The subqueries whose values have been joined on, and what stands for each.
    pub known: Vec<(*const Query, Node)>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub table: Option<String>,
    pub name: String,
    /// PostgreSQL's name for a call that was given none.
    pub also: Option<String>,
    /// Its name in the schema.
    pub stored: String,
    pub visibility: Visibility,
    /// It is a bare `null`, which has no type of its own.
    pub is_null: bool,
    pub in_primary_key: bool,
    /// `group by` has left it with many values, and it is no longer in the schema.
    pub is_ungrouped: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visibility {
    Plain,
    /// `using` has merged it with another, so it needs its table's name.
    Qualified,
    /// Found only if no other column has the name.
    Behind,
    /// A copy of this column of the enclosing query at this depth. No name finds it directly.
    Outer(usize, String),
}

impl Column {
    pub fn new(name: &str, stored: &str) -> Self {
        let (name, stored) = (name.into(), stored.into());
        Self {
            table: None,
            name,
            also: None,
            stored,
            visibility: Visibility::Plain,
            is_null: false,
            in_primary_key: false,
            is_ungrouped: false,
        }
    }

    pub fn is_of(&self, table: &Name) -> bool {
        self.table.as_ref().is_some_and(|own| same(own, &table.text))
    }

    pub fn is_outer(&self) -> bool {
        matches!(self.visibility, Visibility::Outer(..))
    }

    fn qualified(&self) -> String {
        self.table.iter().chain([&self.name]).map(|part| print::name(part)).collect::<Vec<_>>().join(".")
    }
}

pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// A column by its name in the schema.
pub fn stored(name: &str, place: &Place) -> Node {
    Node::column(Name::exact(name, place.clone()))
}

impl Relation {
    pub fn new(id: Id, schema: Schema, title: &str) -> Self {
        let columns = schema.names().map(|name| Column::new(name, name)).collect();
        Self { id, schema, columns, title: title.into(), link: None, known: Vec::new() }
    }

    /// What a constant is computed over.
    pub fn nothing() -> Self {
        Self::new(0, Schema::default(), "")
    }

    /// The same rows as the table `name`, whose first columns are called `names`.
    pub fn called(mut self, name: Option<&str>, names: &[Name]) -> Result<Self> {
        if let Some(extra) = names.get(self.columns.len()) {
            return Err(extra
                .error(format!("there is no column for this name: the table has {}", self.columns.len())));
        }
        self.columns.iter_mut().for_each(|column| column.table = name.map(String::from));
        for (column, name) in self.columns.iter_mut().zip(names) {
            (column.name, column.also) = (name.text.clone(), None);
        }
        Ok(self)
    }

    /// A name for one more column of the schema.
    pub fn free_name(&self, name: &str) -> String {
        Schema::unique_name(name, |name| self.schema.index_of(name).is_some())
    }

    /// The place of the column that `path` names. A `loose` name may differ from it in punctuation too.
    pub fn find(&self, path: &Path, loose: bool) -> Result<Option<usize>> {
        find(&self.columns, path, loose)
    }

    /// The place of the one column that `path` names exactly.
    pub fn place_of(&self, path: &Path) -> Option<usize> {
        self.find(path, false).ok().flatten()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.place_of(path).is_some()
    }

    /// As a loose [`Self::find`], with an error if there is none.
    pub fn require(&self, path: &Path) -> Result<usize> {
        self.find(path, true)?.ok_or_else(|| self.missing(path))
    }

    /// The error for a name that finds nothing.
    pub fn missing(&self, path: &Path) -> Error {
        let visible = || self.columns.iter().filter(|column| !column.is_outer());
        let mut tables: Vec<&str> = visible().filter_map(|column| column.table.as_deref()).collect();
        tables.dedup();
        let table = path.within.last();
        if let Some(table) = table.filter(|table| !visible().any(|column| column.is_of(table))) {
            let error = table.error(format!("no table here is called {}", table.shown()));
            return if tables.is_empty() {
                error
            } else {
                error.with_hint(format!("`from` has {}", words::excerpt(&tables.join(", "))))
            };
        }
        let names = || {
            visible()
                .filter(|column| table.is_none_or(|table| column.is_of(table)))
                .map(|column| &*column.name)
        };
        let hint = match words::closest(&path.name.text, names()) {
            Some(near) => words::did_you_mean(print::name(near)),
            None if names().next().is_none() => {
                "text goes in single quotes, and columns need a `from`".into()
            }
            None => columns_are(names(), ""),
        };
        let place = table.map(|table| format!(" in {}", table.shown())).unwrap_or_default();
        path.name.error(format!("no column named {}{place}", path.name.shown())).with_hint(hint)
    }
}

pub fn find(columns: &[Column], path: &Path, loose: bool) -> Result<Option<usize>> {
    let (table, typed) = (path.within.last(), &path.name.text);
    let is_in_sight = |column: &Column| match table {
        Some(table) => column.is_of(table) && !column.is_outer(),
        None => matches!(column.visibility, Visibility::Plain | Visibility::Behind),
    };
    let tests: [&dyn Fn(&Column) -> bool; 3] = [
        &|column| same(&column.name, typed),
        &|column| column.also.as_ref().is_some_and(|also| same(also, typed)),
        &|column| loose && !path.name.quoted && loosened(&column.name) == loosened(typed),
    ];
    for (is_behind, test) in
        [false, true].into_iter().flat_map(|is_behind| tests.map(|test| (is_behind, test)))
    {
        let fits = |column: &Column| {
            is_in_sight(column) && (column.visibility == Visibility::Behind) == is_behind && test(column)
        };
        let mut found: Vec<usize> = (0..columns.len()).filter(|at| fits(&columns[*at])).collect();
        // Within one table, the name that is spelled exactly is meant.
        if found.iter().all(|at| columns[*at].table == columns[found[0]].table)
            && found.iter().any(|at| columns[*at].name == *typed)
        {
            found.retain(|at| columns[*at].name == *typed);
        }
        match found[..] {
            [] => {}
            [first, ref rest @ ..] => {
                match rest.iter().find(|other| columns[**other].stored != columns[first].stored) {
                    Some(second) => return Err(ambiguous(path, &columns[first], &columns[*second])),
                    None => return Ok(Some(first)),
                }
            }
        }
    }
    if path.within.is_empty() { Ok(None) } else { find(columns, &Path::plain(path.whole()), loose) }
}

fn ambiguous(path: &Path, first: &Column, second: &Column) -> Error {
    let (name, [a, b]) = (path.whole(), [first, second].map(|column| shown(&column.qualified())));
    match a == b {
        true => name
            .error(format!("two columns are named {}", name.shown()))
            .with_hint("give one of them another name with `as`"),
        false => name
            .error(format!("{} could be {a} or {b}", name.shown()))
            .with_hint("write the one that you mean"),
    }
}
