//! Stretches of neighbouring rows that the data picks out: runs, matches and merged intervals.

use super::{Distance, Expr, Named, SortKey};

/// Stretches never overlap, and each lies in one partition. Rows that tie on `order` keep their row order.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretches {
    pub kind: StretchKind,
    pub by: Vec<Named>,
    pub order: Vec<SortKey>,
    /// The column that counts a partition's stretches from 1.
    pub number: Option<String>,
    /// The columns for where a stretch starts and ends along the one order key. Only with `outputs`.
    pub bounds: Option<[String; 2]>,
    /// With these there is a row for each stretch, sorted: the keys, the number, a run's value, the
    /// bounds, and then the outputs, which may use those by name. Without, every row is labelled.
    pub outputs: Option<Vec<Named>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StretchKind {
    /// Rows with one value; nulls are equal. A run ends where the next one starts.
    Run(Named),
    Match(Matching),
    /// Intervals that overlap or touch. The order key is their start, and a null end is still open.
    Merged {
        end: Expr,
    },
}

/// The leftmost match wins, and of those the one that a backtracking matcher would find first.
#[derive(Clone, Debug, PartialEq)]
pub struct Matching {
    pub pattern: Pattern,
    /// Each symbol and its condition.
    pub symbols: Vec<Named>,
    /// A match may use only the rows up to this far after its first.
    pub within: Option<Distance>,
    /// The column for the symbol that each row stands for. The aggregates see it beside the input's.
    pub column: String,
}

/// A regular expression over rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    /// One row that meets the condition of the symbol at this place; `None` for any row.
    Row(Option<usize>),
    /// The partition's.
    Start,
    End,
    Sequence(Vec<Pattern>),
    /// The earlier ones are preferred.
    Either(Vec<Pattern>),
    /// As in Perl, an optional round that takes no row is the last.
    Repeat {
        body: Box<Pattern>,
        least: usize,
        most: Option<usize>,
        lazy: bool,
    },
}

impl Pattern {
    /// The most parts that a pattern may have once its counts are written out.
    pub const MAX_SIZE: usize = 1024;

    /// Its parts, once the counts are written out.
    pub fn size(&self) -> usize {
        match self {
            Self::Row(_) | Self::Start | Self::End => 1,
            Self::Sequence(parts) | Self::Either(parts) => {
                parts.iter().map(Self::size).fold(0, usize::saturating_add).max(1)
            }
            Self::Repeat { body, least, most, .. } => {
                body.size().saturating_mul(most.unwrap_or(least.saturating_add(1)).max(1)).saturating_add(1)
            }
        }
    }
}

impl Stretches {
    pub fn matching(&self) -> Option<&Matching> {
        if let StretchKind::Match(matching) = &self.kind { Some(matching) } else { None }
    }
}
