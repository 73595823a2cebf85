//! Where a SQL statement starts and ends among the verbs.
//!
//! `select`, `insert`, `update`, `delete` and `drop` start both. The verb is meant unless the words after
//! it can only be SQL, so a script of verbs never changes its meaning.

mod changes;
mod columns;
mod expr;
mod from;
mod query;
mod setup;

use std::borrow::Cow;
use std::sync::Arc;

pub(super) use expr::ordered;

use super::{Parser, Statement};
use crate::base::error::{Error, Result};
use crate::lang::bind::Fits;
use crate::lang::grammar::{AnyPart, Arguments};
use crate::lang::lexer::TokenKind;
use crate::lang::sql::tree::{Path, Sql};
use crate::lang::syntax::{Name, composed, shown};
use crate::lang::verbs::{self, SQL, SQL_TREE};

/// The words that are a name only in quotes or after `as`.
#[rustfmt::skip]
pub const SQL_WORDS: &[&str] = &[
    "select", "from", "where", "group", "having", "window", "qualify", "order", "limit", "offset", "fetch", "union",
    "intersect", "except", "minus", "join", "inner", "left", "right", "full", "cross", "outer", "natural", "on",
    "using", "into", "with", "set", "values", "and", "or", "when", "then", "else", "end", "top", "option", "for",
    "returning", "pivot", "unpivot", "collate", "all", "asof", "semi", "anti", "tablesample", "connect",
];

/// The words that start a statement which no verb starts with.
#[rustfmt::skip]
const STARTS: &[&str] = &[
    "with", "create", "alter", "truncate", "use", "go", "begin", "commit", "rollback", "declare", "exec", "execute",
    "call", "merge into", "pragma", "grant", "revoke", "analyze", "vacuum", "start transaction", "lock tables",
    "unlock tables", "comment on", "delimiter", "savepoint", "if object_id", "if exists", "if not", "do $",
    "replace into", "explain select", "explain with", "explain analyze", "explain query", "end",
];

/// What makes a `select` a query, outside any brackets.
const CLAUSES: [&str; 12] = [
    "from",
    "where",
    "group by",
    "having",
    "qualify",
    "order by",
    "limit",
    "union",
    "intersect",
    "except",
    "fetch first",
    "fetch next",
];

/// The words that stand between a value and another value, or a name.
const JOINING: [&str; 10] = ["as", "into", "and", "or", "when", "then", "else", "between", "like", "ilike"];

impl Parser<'_> {
    /// Whether the statement that starts here is SQL.
    pub(super) fn at_sql(&self) -> bool {
        let mut ahead = self.fork();
        ahead.set_sql(true);
        let is_name = |steps| matches!(ahead.ahead(steps).0, TokenKind::Word | TokenKind::Name);
        let is_shouted = self.has_sql || self.text().chars().all(|letter| letter.is_ascii_uppercase());
        match self.text().to_ascii_lowercase().as_str() {
            "select" => {
                ahead.is_query()
                    || !self.is_verb() && self.has_sql
                    || self.selects_constants() && (self.has_sql || !self.is_verb())
            }
            "(" => ahead.query_follows(0),
            "insert" | "update" => {
                is_name(1) && !ahead.ahead_is(2, "=") && (self.at("insert") || !self.is_verb())
            }
            "delete" => {
                self.ahead_is(1, "from")
                    || ahead.ahead_is(2, "from") && is_name(1) && !self.is_verb()
                    || is_shouted && is_name(1) && !self.ahead_is(1, "where")
            }
            "drop" => {
                self.ahead(1).0 == TokenKind::Word
                    && (is_name(2) && !self.is_verb()
                        || ahead.ahead(2).1.starts_with('#') && !ahead.ahead(2).1.ends_with('#'))
                    && setup::is_object(self.ahead(1).1)
            }
            "set" => {
                setup::is_setting(self.ahead(1).1)
                    || is_shouted && !self.is_verb()
                    || self.at("set time zone")
            }
            "print" => is_shouted || setup::is_setting(self.ahead(1).1),
            "." | "\\" => setup::is_shell_command(self.ahead(1).1),
            _ => STARTS.iter().any(|start| ahead.at(start)) && !ahead.ahead_is(1, "="),
        }
    }

    /// Whether what starts here reads as a verb, and as the whole of a statement.
    fn is_verb(&self) -> bool {
        let mut verb = self.fork();
        if verb.statement(&Arc::from("")).is_err() {
            return verb.is_completing_here();
        }
        verb.skip_newlines();
        !verb.at(",")
    }

    /// Looks along a `select` for something that the verb lacks.
    fn is_query(&mut self) -> bool {
        self.take(None);
        let is_name = |parser: &Self| {
            parser.ends_ahead(1) || ["as", "..", "into"].iter().any(|word| parser.ahead_is(1, word))
        };
        let has_count = self.ahead(1).0 == TokenKind::Numeric || self.ahead_is(1, "(");
        if self.at("distinct") && !is_name(self) || self.at("top") && has_count {
            return true;
        }
        // A word is a column where one is due, whatever it spells.
        let (mut depth, mut cases, mut is_due) = (0usize, 0usize, true);
        while !self.at_end() {
            let is_clause =
                CLAUSES.iter().any(|clause| self.at(clause)) || self.at(",") && self.starts_line();
            let leads =
                matches!(self.ahead(1).0, TokenKind::Word | TokenKind::Name) && self.next_shares_line();
            if self.query_follows(0)
                || self.at("generate_series (")
                || depth == 0 && is_clause && (!is_due || self.at("from") && leads && !is_name(self))
            {
                return true;
            } else if depth == 0
                && cases == 0
                && !is_due
                && self.at_next_statement()
                && !self.at_windows()
                && !self.at("into")
                && !self.at("filter ( where")
            {
                return false;
            }
            depth = (depth + usize::from(self.at("("))).saturating_sub(self.at(")").into());
            let opens_case =
                is_due && self.at("case") && !is_name(self) && !self.last_word().eq_ignore_ascii_case("as");
            cases = (cases + usize::from(opens_case)).saturating_sub((!is_due && self.at("end")).into());
            let is_operator = self.kind() == TokenKind::Symbol && !self.at(")") && !(self.at("*") && is_due);
            is_due = is_operator
                || opens_case
                || !is_due && JOINING.iter().any(|word| self.at(word))
                || is_due && (self.at("not") || cases > 0 && self.at("when"))
                || self.at("distinct");
            self.take(None);
        }
        false
    }

    /// Whether the next token is on this one's line.
    fn next_shares_line(&self) -> bool {
        let mut next = self.fork();
        next.take(None);
        !next.starts_line()
    }

    /// Whether a `select` starts here that names no column, and so needs no table.
    fn selects_constants(&self) -> bool {
        let mut ahead = self.fork();
        ahead.set_sql(true);
        matches!(ahead.sql(), Ok(Sql::Query(query)) if crate::lang::sql::needs_no_table(&query))
    }

    fn at_windows(&self) -> bool {
        self.at("window") && self.ahead_is(2, "as") && self.ahead_is(3, "(")
    }

    /// Whether the next line names windows.
    pub(super) fn windows_follow(&self) -> bool {
        let mut next = self.fork();
        next.skip_newlines();
        self.kind() == TokenKind::Break && next.at_windows()
    }

    /// Whether another statement plainly begins here.
    fn at_next_statement(&self) -> bool {
        let shared = ["select", "insert", "update", "delete", "drop", "set", "print"];
        let is_sql = shared.iter().chain(STARTS).any(|start| self.at(start)) && !self.at("with (");
        let is_shell = (self.at(".") || self.at("\\")) && setup::is_shell_command(self.ahead(1).1);
        let is_verb = self.kind() == TokenKind::Word && verbs::named(self.text()).is_some();
        self.starts_line() && (is_sql || is_verb || is_shell)
            || shared[..2].iter().any(|start| self.at(start))
    }

    pub fn sql_statement(&mut self, source: &Arc<str>) -> Result<Statement> {
        let start = self.start();
        (self.verb, self.has_sql) = (None, true);
        self.sql_tables.clear();
        self.set_sql(true);
        let (tree, place) = (SQL_TREE.read(self)?, self.since(start));
        let mut arguments = Arguments::default();
        arguments.add(&SQL_TREE, tree, place.clone());
        if self.is_completing_here() {
            return Err(self.wanted("`;`"));
        }
        self.set_sql(false);
        let parameters = self.parameters_since(start);
        Ok(Statement { row: &SQL, arguments, source: source.clone(), place, parameters })
    }

    /// One whole statement.
    pub fn sql(&mut self) -> Result<Sql> {
        let sql = self.setup()?;
        let misplaced = ["where", "group by", "having", "order by", "join", "from", "qualify", "window"];
        let misplaced =
            misplaced.iter().find(|clause| self.at(clause) && (**clause != "window" || self.at_windows()));
        if let Some(clause) = misplaced.filter(|_| matches!(sql, Sql::Query(_) | Sql::Keep { .. })) {
            let order =
                "the order is select, from, join, where, group by, having, window, qualify, order by, limit";
            return Err(Error::new(format!("`{clause}` cannot come here")).with_hint(order).at(self.place()));
        } else if self.at_end() || self.at_next_statement() || self.starts_line() && self.query_follows(0) {
            return Ok(sql);
        } else if ["pivot", "unpivot", "collate", "returning", "for", "tablesample", "connect", "asof"]
            .iter()
            .any(|word| self.at(word))
        {
            return Err(self.unsupported(self.text()));
        }
        let error = Error::new(format!("the statement should end before {}", shown(self.text())));
        let error = if self.kind() == TokenKind::Unclosed {
            self.wanted("")
        } else {
            error.with_hint("is a comma or a `;` missing?").at(self.place())
        };
        // A mistyped keyword has been taken for an alias.
        let keywords = ["from", "where", "group", "order", "having", "join", "limit", "union"];
        match crate::base::words::closest(&self.last_word().to_lowercase(), keywords) {
            Some(near) => {
                Err(error.with_hint(format!("did you mean `{near}`, for {}?", shown(self.last_word()))))
            }
            None => Err(self.suggesting(error, keywords)),
        }
    }

    /// The error for SQL that is valid elsewhere.
    pub(in crate::lang::parse) fn unsupported(&self, what: &str) -> Error {
        let error = Error::new(format!("windrow does not run SQL's {}", shown(&what.to_lowercase())));
        error.with_hint("`help sql` lists what it runs").at(self.place())
    }

    /// A name with dots in it, any part of which may be in quotes. It stops before a `.*`.
    fn sql_path(&mut self, what: &str) -> Result<Path> {
        let mut within = Vec::new();
        loop {
            let mut name = self.name(what)?;
            while let Some((first, rest)) = name.text.split_once('.').filter(|_| !name.quoted) {
                let (start, end) = (name.place.start, name.place.end);
                let dot = start + self.typed(name.place.clone()).find('.').unwrap_or(0);
                within.push(Name::bare(first, start..dot));
                name = Name::bare(composed(rest), dot + 1..end);
            }
            if !self.at(".") || self.ahead_is(1, "*") || self.starts_line() {
                return Ok(Path { within, name });
            }
            self.take(None);
            self.expect(super::Expected::Column(Fits::Any));
            within.push(name);
        }
    }

    fn table_path(&mut self) -> Result<Path> {
        self.expect(super::Expected::Table);
        if self.at("@") {
            return Err(self.unsupported("variables"));
        }
        let path = self.sql_path("a table")?;
        self.sql_tables.push((path.name.text.clone(), path.name.text.clone()));
        Ok(path)
    }

    /// A name after `as`, or one that stands bare and is plainly no keyword.
    fn alias(&mut self) -> Result<Option<Name>> {
        let is_keyword = SQL_WORDS.iter().any(|word| self.at(word));
        let goes_on = self.ahead_is(1, ",")
            || self.ahead_is(1, ")")
            || self.ahead_is(1, "on")
            || self.ahead_is(1, "from") && !self.at("delete");
        let is_bare = match self.kind() {
            TokenKind::Word => !is_keyword && (goes_on || !self.at_next_statement()),
            kind => matches!(kind, TokenKind::Name | TokenKind::Text),
        };
        (self.eat("as") || is_bare).then(|| self.new_name()).transpose()
    }

    /// `(a, b)`, if it comes next.
    fn column_names(&mut self) -> Result<Vec<Name>> {
        if !self.at("(") || self.query_follows(0) {
            return Ok(Vec::new());
        }
        self.parenthesized(|parser| parser.list(|parser| parser.column(Fits::Any)))
    }
}

/// Whether a statement would be taken for a clause, on the line after a `select`.
pub fn starts_like_clause(text: &str) -> bool {
    let parser = Parser::new(text, false);
    parser.at_windows() || CLAUSES.iter().any(|clause| parser.at(clause))
}

/// Whether a `select` that was read as the verb could do without a table.
pub fn is_constants(statement: &Statement) -> bool {
    Parser::new(statement.text(), false).selects_constants()
}

/// A statement as SQL, which a `select` of constants is too.
pub fn tree_of(statement: &Statement) -> Result<Cow<'_, Sql>> {
    if let Some(tree) = statement.arguments.get(&SQL_TREE) {
        return Ok(Cow::Borrowed(tree));
    }
    let mut parser = Parser::new(&statement.source[..statement.place.end], false);
    parser.resume_at(statement.place.start);
    parser.set_sql(true);
    parser.sql().map(Cow::Owned)
}
