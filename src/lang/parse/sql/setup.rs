//! The statements that make and change tables, and those that are passed over.

use super::super::{Parser, Role};
use crate::base::error::Result;
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{Alteration, Body, IfExists, OnConflict, Path, Sql};

/// What may be created or dropped to no effect.
const IDLE_OBJECTS: [&str; 8] =
    ["schema", "database", "index", "extension", "sequence", "user", "role", "statistics"];
const OTHER_OBJECTS: [&str; 8] =
    ["table", "view", "temporary", "materialized", "procedure", "function", "trigger", "type"];
/// What may stand between `create` and its object.
const QUALITIES: [&str; 10] = [
    "temp",
    "temporary",
    "global",
    "local",
    "unlogged",
    "unique",
    "clustered",
    "nonclustered",
    "columnstore",
    "materialized",
];
#[rustfmt::skip]
const PASSED_OVER: [&str; 17] = [
    "use", "go", "begin", "commit", "start", "end", "set", "print", "pragma", "grant", "revoke", "analyze", "vacuum",
    "lock", "unlock", "comment", "savepoint",
];

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub fn is_object(word: &str) -> bool {
    is_among(word, &IDLE_OBJECTS) || is_among(word, &OTHER_OBJECTS)
}

pub fn is_setting(word: &str) -> bool {
    is_among(
        word,
        &[
            "search_path",
            "nocount",
            "statistics",
            "ansi_nulls",
            "quoted_identifier",
            "identity_insert",
            "dateformat",
            "autocommit",
            "client_encoding",
            "serveroutput",
            "names",
            "foreign_key_checks",
            "sql_safe_updates",
            "sql_mode",
            "session",
            "@",
        ],
    )
}

/// Whether `\word` or `.word` only tells psql or sqlite3 how to print, or where to connect.
pub fn is_shell_command(word: &str) -> bool {
    is_among(
        word,
        &[
            "mode",
            "header",
            "headers",
            "width",
            "print",
            "nullvalue",
            "timer",
            "c",
            "connect",
            "echo",
            "pset",
            "timing",
            "x",
        ],
    )
}

impl Parser<'_> {
    pub(super) fn setup(&mut self) -> Result<Sql> {
        let word = self.text().to_ascii_lowercase();
        if matches!(&*word, "select" | "with" | "(") {
            return self.answer();
        } else if matches!(&*word, "." | "\\") {
            self.resume_at(self.start() + self.rest().find(['\n', '\r']).unwrap_or(self.rest().len()));
            return Ok(Sql::PassedOver);
        } else if ["set time zone", "set timezone", "set session time", "set session time_zone"]
            .iter()
            .any(|words| self.at(words))
        {
            return Err(self
                .unsupported("set time zone")
                .with_hint("the verb `zone` shows a column in another zone"));
        } else if self.eat_quietly("if object_id (") {
            self.skip_to_bracket()?;
            return self.if_table();
        }
        let read: fn(&mut Self) -> Result<Sql> = match &*word {
            "create" => Self::create,
            "insert" => Self::insert,
            "update" => Self::update,
            "delete" => Self::delete,
            "alter" => Self::alter,
            "drop" => |parser| parser.drop(true),
            "truncate" => |parser| {
                parser.eat("table");
                let tables = parser.list(Self::table_path)?;
                parser.pass_over().map(|_| Sql::Truncate(tables))
            },
            "go" => |parser| {
                if parser.kind() == TokenKind::Numeric {
                    Err(parser.unsupported("go N"))
                } else {
                    Ok(Sql::PassedOver)
                }
            },
            word if PASSED_OVER.contains(&word) => Self::pass_over,
            "explain" => {
                return Err(self
                    .unsupported("explain")
                    .with_hint("run the query, and then `steps`, or `explain ROW`"));
            }
            word => return Err(self.unsupported(word)),
        };
        self.take(Some(Role::Verb));
        read(self)
    }

    /// The rest of SQL Server's `if object_id(…) is not null drop …`, or `… is null create …`.
    fn if_table(&mut self) -> Result<Sql> {
        let exists = self.choice(&[("is not null", true), ("is null", false)])?;
        self.eat_quietly("begin");
        self.require(if exists { "drop" } else { "create" })?;
        let mut sql = if exists { self.drop(false) } else { self.create() }?;
        if let Sql::Create { if_exists, .. } = &mut sql {
            *if_exists = IfExists::Skip;
        }
        // The block's `end` is passed over as a statement of its own.
        Ok(sql)
    }

    /// A query, and the table that is to hold its answer if it names one.
    fn answer(&mut self) -> Result<Sql> {
        let mut ahead = self.fork();
        if self.at("with")
            && ahead.with().is_ok()
            && ["insert", "update", "delete"].iter().any(|word| ahead.at(word))
        {
            return Ok(Sql::With(self.with()?, Box::new(self.setup()?)));
        }
        let mut query = self.query()?;
        let mut first = &mut query.body;
        while let Body::Set(left, _) = first {
            first = left;
        }
        let into = if let Body::Select(select) = first { select.into.take() } else { None };
        Ok(match into {
            Some(table) => Sql::Keep { table, columns: Vec::new(), query, if_exists: IfExists::Replace },
            None if !self.starts_line() && self.eat("into") => Sql::Keep {
                table: self.new_sql_table()?,
                columns: Vec::new(),
                query,
                if_exists: IfExists::Replace,
            },
            None => Sql::Query(query),
        })
    }

    pub(super) fn new_sql_table(&mut self) -> Result<Path> {
        self.sql_path("a name for the table")
    }

    /// Passes over the rest of the statement.
    fn pass_over(&mut self) -> Result<Sql> {
        while !self.at_end() && (!self.starts_line() || !self.at_next_statement() || self.at("where")) {
            match self.kind() {
                TokenKind::Unclosed => return Err(self.wanted("")),
                _ if self.eat_quietly("(") => self.skip_to_bracket()?,
                _ => _ = self.take(None),
            }
        }
        Ok(Sql::PassedOver)
    }

    fn create(&mut self) -> Result<Sql> {
        let replaces = self.eat("or replace") || self.eat_quietly("or alter");
        while QUALITIES.iter().any(|word| self.eat_quietly(word)) {}
        if is_among(self.text(), &IDLE_OBJECTS) {
            return self.pass_over();
        }
        let is_table =
            self.last_word().eq_ignore_ascii_case("materialized") && self.eat("view") || self.eat("table");
        if !is_table && !self.eat("view") {
            return Err(if self.at_end() {
                self.wanted("`table`")
            } else {
                self.unsupported(&format!("create {}", self.text()))
            });
        }
        let if_exists = match self.eat_quietly("if not exists") {
            true => IfExists::Skip,
            false if replaces => IfExists::Replace,
            false => IfExists::Fail,
        };
        let table = self.new_sql_table()?;
        let mut ahead = self.fork();
        if ahead.column_names().is_ok()
            && (ahead.at("as") || ahead.at("select") || ahead.query_follows(0))
            && !ahead.starts_line_after_bracket()
            || !is_table
        {
            let columns = self.column_names()?;
            self.eat("as");
            let query = self.query()?;
            self.eat_quietly("with data");
            return Ok(if is_table {
                Sql::Keep { table, columns, query, if_exists }
            } else {
                Sql::View { name: table, columns, query, if_not_exists: if_exists == IfExists::Skip }
            });
        } else if self.at("like") || self.at("( like") || self.at("partition of") {
            return Err(self.unsupported(&format!(
                "create table … {}",
                if self.at("partition") { "partition of" } else { "like" }
            )));
        }
        let mut definitions = self.parenthesized(Self::definitions)?;
        while !self.at_end() && !self.at_next_statement() {
            if self.at("auto_increment")
                && let Ok(first) = self.ahead(1 + usize::from(self.ahead_is(1, "="))).1.parse()
            {
                definitions
                    .columns
                    .iter_mut()
                    .filter_map(|column| column.serial.as_mut())
                    .for_each(|serial| serial.0 = first);
            }
            if self.kind() == TokenKind::Unclosed || self.at("as") || self.at("inherits") {
                return Err(self.wanted("`;`"));
            }
            self.take(None);
        }
        Ok(Sql::Create { table, definitions, if_exists })
    }

    /// With no `;` and no `as`, a query on the line after the columns is the next statement.
    fn starts_line_after_bracket(&self) -> bool {
        self.starts_line() && !self.at("as") && self.last_word().is_empty()
    }

    fn alter(&mut self) -> Result<Sql> {
        if !self.eat("table") {
            return self.pass_over();
        }
        let must_exist = !self.eat_quietly("if exists");
        self.eat_quietly("only");
        let table = self.table_path()?;
        // SQL Server says here whether the rows so far are to be checked.
        let _ = self.eat_quietly("with check") || self.eat_quietly("with nocheck");
        let idle = [
            "owner to",
            "drop constraint",
            "drop index",
            "drop foreign key",
            "enable",
            "disable",
            "with",
            "check",
            "nocheck",
        ];
        let alteration = if idle.iter().any(|words| self.at(words)) {
            return self.pass_over();
        } else if self.eat_quietly("drop primary key") {
            Alteration::DropKey
        } else if self.eat("drop") {
            self.eat_quietly("column");
            Alteration::Drop { must_exist: !self.eat_quietly("if exists"), column: self.new_name()? }
        } else if !self.at("rename to") && self.eat("rename") {
            self.eat_quietly("column");
            let column = self.new_name()?;
            self.require("to")?;
            Alteration::Rename { column, new_name: self.new_name()? }
        } else if self.eat("add") {
            self.eat_quietly("column");
            match self.definitions()? {
                added if added.columns.is_empty() && added.key.is_empty() => return Ok(Sql::PassedOver),
                added => Alteration::Add(added),
            }
        } else {
            return Err(self.unsupported(&format!("alter table … {}", self.text())));
        };
        Ok(Sql::Alter { table, must_exist, alteration })
    }

    fn drop(&mut self, must_exist: bool) -> Result<Sql> {
        let is_materialized = self.eat_quietly("materialized view");
        self.eat_quietly("temporary");
        let are_views = self.eat_quietly("view");
        if !are_views && !is_materialized && !self.eat("table") {
            return self.pass_over();
        }
        let must_exist = !self.eat("if exists") && must_exist;
        let names = self.list(Self::table_path)?;
        self.pass_over().map(|_| Sql::Drop { names, are_views, must_exist })
    }

    fn insert(&mut self) -> Result<Sql> {
        let ways = [
            ("ignore", OnConflict::KeepOld),
            ("or ignore", OnConflict::KeepOld),
            ("or replace", OnConflict::Replace),
        ];
        let mut on_conflict = ways.into_iter().find(|(words, _)| self.eat_quietly(words)).map(|(_, way)| way);
        if self.at("all into") {
            return Err(self.unsupported("insert all"));
        }
        self.eat("into");
        let (table, columns) = (self.table_path()?, self.column_names()?);
        self.eat_quietly("overriding system value");
        let rows = self.query()?;
        if self.at("on conflict") || self.at("on duplicate") {
            on_conflict = Some(OnConflict::KeepOld);
            while !self.at_end() && !self.eat_quietly("do nothing") {
                if self.at("update") {
                    return Err(self.unsupported("insert … update"));
                }
                self.take(None);
            }
        }
        Ok(Sql::Insert { table, columns, rows, on_conflict })
    }
}
