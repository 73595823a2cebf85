//! A SQL statement as it was typed. Its expressions are the verbs' own [`Node`]s.

use std::sync::Arc;

use crate::base::error::Place;
use crate::lang::syntax::{Name, Node, OrderKey, TypeName, Window};
use crate::plan::Function;

#[derive(Clone, Debug)]
pub enum Sql {
    Query(Query),
    /// `create table … as`, `select … into` and a query that ends in `into`.
    Keep {
        table: Path,
        columns: Vec<Name>,
        query: Query,
        if_exists: IfExists,
    },
    Create {
        table: Path,
        definitions: Definitions,
        if_exists: IfExists,
    },
    View {
        name: Path,
        columns: Vec<Name>,
        query: Query,
        if_not_exists: bool,
    },
    Insert {
        table: Path,
        columns: Vec<Name>,
        rows: Query,
        on_conflict: Option<OnConflict>,
    },
    Update {
        table: Path,
        alias: Option<Name>,
        assignments: Vec<(Name, Node)>,
        condition: Option<Node>,
    },
    Delete {
        table: Path,
        alias: Option<Name>,
        condition: Option<Node>,
    },
    /// `with`, before an `insert`, an `update` or a `delete`.
    With(Vec<Cte>, Box<Sql>),
    Truncate(Vec<Path>),
    Alter {
        table: Path,
        must_exist: bool,
        alteration: Alteration,
    },
    Drop {
        names: Vec<Path>,
        are_views: bool,
        must_exist: bool,
    },
    PassedOver,
}

#[derive(Clone, Debug)]
pub enum Alteration {
    Add(Definitions),
    Drop { column: Name, must_exist: bool },
    Rename { column: Name, new_name: Name },
    DropKey,
}

/// Which of two rows with one primary key stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    KeepOld,
    Replace,
}

/// A name and what stands before it, as in `shop.sales` or `e.pay`. It is never empty.
#[derive(Clone, Debug)]
pub struct Path {
    pub within: Vec<Name>,
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Replace,
    Skip,
}

#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub columns: Vec<ColumnDefinition>,
    /// The columns of the primary key.
    pub key: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct ColumnDefinition {
    pub name: Name,
    /// SQLite needs none, and then the first values decide.
    pub ty: Option<TypeName>,
    pub default: Option<Node>,
    /// The first number and the step of a column that numbers its rows.
    pub serial: Option<(i64, i64)>,
    pub if_not_exists: bool,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: Body,
    pub order: Vec<OrderKey>,
    pub limit: Limit,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub name: Name,
    pub columns: Vec<Name>,
    pub query: Query,
    pub is_recursive: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limit {
    pub count: Option<usize>,
    pub offset: usize,
    pub with_ties: bool,
    pub is_percent: bool,
}

#[derive(Clone, Debug)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<(Vec<Node>, Place)>),
    Nested(Box<Query>),
    /// From left to right. A list, so that a long chain is not a deep one.
    Set(Box<Body>, Vec<(SetOperator, Body)>),
}

#[derive(Clone, Debug)]
pub struct SetOperator {
    pub kind: SetKind,
    pub all: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetKind {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    /// The keys of `distinct on`, or none for a plain `distinct`.
    pub distinct: Option<Vec<Node>>,
    pub top: Limit,
    pub items: Vec<Selected>,
    pub into: Option<Path>,
    pub from: Vec<Joined>,
    pub filter: Option<Node>,
    pub group: Option<Grouping>,
    pub having: Option<Node>,
    pub windows: Vec<(Name, Window)>,
    pub qualify: Option<Node>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Selected {
    /// `*` or `t.*`, without some columns.
    All {
        table: Option<Name>,
        except: Vec<Name>,
        place: Place,
    },
    One(Node, Option<Name>),
}

#[derive(Clone, Debug)]
pub enum Grouping {
    /// By every selected value that has no aggregate.
    All,
    /// Each set is some places among the keys. A plain `group by` has one, with them all.
    Sets { keys: Vec<Node>, sets: Vec<Vec<usize>> },
}

/// A table of `from`, and how it meets those before it.
#[derive(Clone, Debug)]
pub struct Joined {
    pub side: Side,
    pub source: Source,
    pub alias: Option<Name>,
    pub columns: Vec<Name>,
    pub constraint: Constraint,
    pub place: Place,
}

/// Whose unmatched rows stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug)]
pub enum Constraint {
    Cross,
    On(Node),
    Using(Vec<Name>),
    Natural,
}

#[derive(Clone, Debug)]
pub enum Source {
    Table(Path),
    /// A table as it was.
    Past(Path, crate::lang::Travel),
    File(Name),
    /// A lateral one sees the tables before it.
    Query {
        query: Box<Query>,
        is_lateral: bool,
    },
    /// `generate_series`, or `range`, which stops short of its end.
    Series {
        arguments: Vec<Node>,
        name: Name,
    },
    Joins(Vec<Joined>),
}

/// The kinds of expression that the verbs lack.
#[derive(Clone, Debug)]
pub enum Special {
    Qualified(Box<Path>),
    /// Its one child, if it has one, is the value that is tested.
    Subquery(Test, Arc<Query>),
    /// `(a, b)`.
    Row,
    /// The children are an aggregate and then its order keys, which are descending or put nulls first.
    Ordered(Vec<(bool, bool)>),
    /// One of the columns of `from`, by its place, as `*` gives them.
    Nth(usize),
    /// A column that an earlier stage made, by its exact name.
    Stored(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Value,
    Exists,
    /// `in` is `= any`, and `all` is the opposite of an `any`.
    Any(Function),
}

impl Path {
    pub fn plain(name: Name) -> Self {
        Self { within: Vec::new(), name }
    }

    /// All its parts as one name, since a column or a table may have dots in its own.
    pub fn whole(&self) -> Name {
        let parts: Vec<&str> =
            self.within.iter().chain([&self.name]).map(|part| part.text.as_str()).collect();
        let start = self.within.first().unwrap_or(&self.name).place.start;
        Name { text: parts.join("."), quoted: self.name.quoted, place: start..self.name.place.end }
    }
}

impl Definitions {
    pub fn column(&self, name: &str) -> Option<&ColumnDefinition> {
        self.columns.iter().find(|column| column.name.text == name)
    }
}

impl Joined {
    /// With no name of its own, and no condition.
    pub fn crossed(source: Source, place: Place) -> Self {
        Self {
            side: Side::Inner,
            source,
            alias: None,
            columns: Vec::new(),
            constraint: Constraint::Cross,
            place,
        }
    }
}

impl Query {
    pub fn of(body: Body, place: Place) -> Self {
        Self { with: Vec::new(), body, order: Vec::new(), limit: Limit::default(), place }
    }

    pub fn select(&self) -> Option<&Select> {
        if let Body::Select(select) = &self.body { Some(select) } else { None }
    }

    /// Its one `select`, if it has no `with` and no limit.
    pub fn plain_select(&self) -> Option<&Select> {
        let is_whole = |limit| limit == Limit::default();
        self.select().filter(|select| self.with.is_empty() && is_whole(self.limit) && is_whole(select.top))
    }
}
