//! How a row says what generated code calls it.
//!
//! A template is the engine's own code, with these holes, which `codegen/template.rs` fills:
//!
//! | hole | stands for |
//! |---|---|
//! | `{0}`, `{1}`, … | an argument, in brackets where it needs them. In Python the first is always a column |
//! | `{1:int}` | the same, as SQL's 32-bit integer |
//! | `{type}` | the result's type |
//! | `{text}` | the text given to [`Spelling::with_text`], as a quoted constant |
//!
//! A user's text never goes into a template itself, only into a hole.

#[derive(Clone, Debug)]
pub struct Spellings {
    pub pandas: Spelling,
    pub polars: Spelling,
    pub duckdb: Spelling,
    pub postgres: Spelling,
    pub spark: Spelling,
    /// The engines differ on NaN and infinity, so code is refused where the function meets them.
    pub finite_only: bool,
}

#[derive(Clone, Debug)]
pub enum Spelling {
    Template {
        template: String,
        text: String,
        /// The arguments after the first must be constants.
        constants_only: bool,
    },
    /// `why` follows the engine's name, as in "Spark has no such function".
    Refused { why: &'static str, way_round: &'static str },
}

/// The code in pandas, in Polars and in all three dialects of SQL.
pub(super) fn spelled(
    pandas: impl Into<Spelling>,
    polars: impl Into<Spelling>,
    sql: impl Into<Spelling>,
) -> Spellings {
    let sql = sql.into();
    Spellings {
        pandas: pandas.into(),
        polars: polars.into(),
        duckdb: sql.clone(),
        postgres: sql.clone(),
        spark: sql,
        finite_only: false,
    }
}

/// A template for an engine that takes only constants after the first argument.
pub(super) fn of_constants(template: impl Into<String>) -> Spelling {
    Spelling::Template { template: template.into(), text: String::new(), constants_only: true }
}

pub(super) fn refused(why: &'static str, way_round: &'static str) -> Spelling {
    Spelling::Refused { why, way_round }
}

/// For a function that no engine has, but those that are then named.
pub(super) fn all_refused(why: &'static str, way_round: &'static str) -> Spellings {
    spelled(refused(why, way_round), refused(why, way_round), refused(why, way_round))
}

impl Spelling {
    /// A template with a `{text}` hole, for text that a row works out from its constants.
    pub fn with_text(template: &str, text: String) -> Self {
        Self::Template { template: template.into(), text, constants_only: true }
    }
}

impl<T: Into<String>> From<T> for Spelling {
    fn from(template: T) -> Self {
        Self::Template { template: template.into(), text: String::new(), constants_only: false }
    }
}

impl Spellings {
    pub(super) fn sql(self, template: impl Into<String>) -> Self {
        spelled(self.pandas, self.polars, template.into())
    }

    pub(super) fn duckdb(self, spelling: impl Into<Spelling>) -> Self {
        Self { duckdb: spelling.into(), ..self }
    }

    pub(super) fn postgres(self, spelling: impl Into<Spelling>) -> Self {
        Self { postgres: spelling.into(), ..self }
    }

    pub(super) fn spark(self, spelling: impl Into<Spelling>) -> Self {
        Self { spark: spelling.into(), ..self }
    }

    pub(super) fn finite_only(self) -> Self {
        Self { finite_only: true, ..self }
    }
}
