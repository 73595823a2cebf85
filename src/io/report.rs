//! What a reader decided and left out, and the short report that tells the user.

use std::fmt;

use super::scan::{Content, Digest, Scan, witness};
use super::{DateOrder, LoadOptions, TextReason};
use crate::base::error::Result;
use crate::base::job::Job;
use crate::base::words;
use crate::table::{Array, Column};

/// More warnings than this are counted, not listed.
const MOST_WARNINGS: usize = 3;

/// One file's columns, not yet a table.
pub struct Draft {
    pub names: Vec<String>,
    pub arrays: Vec<Array>,
    pub options: LoadOptions,
    pub report: Report,
}

impl Draft {
    /// No columns yet.
    pub fn new(options: &LoadOptions, report: Report) -> Self {
        Self { names: Vec::new(), arrays: Vec::new(), options: options.clone(), report }
    }

    /// The rows that its arrays have.
    pub fn rows(&self) -> usize {
        self.arrays.first().map_or(0, Array::len)
    }

    /// Gives its rows to the scan's consumer, if there is one and it does not have them yet.
    pub fn digest<'a>(&mut self, scan: Scan<'a>) -> Result<Option<Digest<'a>>> {
        if scan.feed.is_none() || self.report.was_fed {
            return Ok(None);
        }
        let digest = scan.digest(
            self.report.row_ids.take().unwrap_or(Column::sequence(1, self.rows())),
            self.names.iter().map(String::as_str).zip(&self.arrays),
        )?;
        self.report.all_rows = self.report.all_rows.or(Some(self.rows()));
        self.report.was_fed = true;
        let is_partial = self.report.all_rows != Some(self.rows());
        for array in &mut self.arrays {
            *array = witness(array.ty(), if is_partial { Content::Values } else { Content::of(array) });
        }
        Ok(Some(digest))
    }
}

/// One thing that a report says.
#[derive(Clone, Debug)]
pub struct Phrase {
    what: String,
    /// An example, or a way round. Of phrases that differ only in this, the first stays.
    aside: Option<String>,
}

impl Phrase {
    pub fn with(what: impl Into<String>, aside: impl Into<String>) -> Self {
        Self { what: what.into(), aside: Some(aside.into()) }
    }

    pub fn such_as(what: impl Into<String>, example: &str) -> Self {
        Self::with(what, format!("`{}`", words::excerpt(example)))
    }
}

impl<T: Into<String>> From<T> for Phrase {
    fn from(what: T) -> Self {
        Self { what: what.into(), aside: None }
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.aside {
            Some(aside) => write!(f, "{} ({aside})", self.what),
            None => f.write_str(&self.what),
        }
    }
}

pub fn texts(phrases: &[Phrase]) -> Vec<String> {
    phrases.iter().map(Phrase::to_string).collect()
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The phrases of the report.
    phrases: Vec<Phrase>,
    pub untidy: Vec<Phrase>,
    pub left_out: Vec<Phrase>,
    /// A typed file counts some column in nanoseconds.
    pub stores_nanos: bool,
    /// The lines that are no whole rows, and the bytes that are not UTF-8.
    pub odd_lines: (usize, usize),
    /// The limit, if the source has more rows than that.
    pub cut: Option<usize>,
    /// The source's rows, if its arrays do not have them all, since they were fed or passed over.
    pub all_rows: Option<usize>,
    /// Which of the file's rows its arrays have, counted from 1, if some were passed over.
    pub row_ids: Option<Column>,
    /// The rows have gone to a consumer, and the arrays are only witnesses.
    pub was_fed: bool,
    /// Sentences that each get a note of their own.
    pub warnings: Vec<String>,
    pub reasons: Vec<TextReason>,
    /// What every column that it matters to was read with.
    pub decimal: Option<u8>,
    pub date_order: Option<DateOrder>,
    /// What another file of a glob could settle, and what this one can settle for the others.
    pub mark_is_open: bool,
    pub order_is_open: bool,
    pub year_is_open: bool,
    pub proven_mark: Option<u8>,
    /// Int columns that say nothing in this file, and are made only if another file of the glob has
    /// them. Each starts at zero, and has this step from row to row.
    pub implied: Vec<(String, i64)>,
}

fn add(list: &mut Vec<Phrase>, phrase: Phrase) {
    if list.iter().all(|known| known.what != phrase.what) {
        list.push(phrase);
    }
}

impl Report {
    /// Worth telling the user, but no trouble to another program.
    pub fn mention(&mut self, phrase: impl Into<Phrase>) {
        add(&mut self.phrases, phrase.into());
    }

    /// Trouble to another program, but not worth telling the user.
    pub fn untidy(&mut self, phrase: impl Into<Phrase>) {
        add(&mut self.untidy, phrase.into());
    }

    pub fn decide(&mut self, phrase: impl Into<Phrase>) {
        let phrase = phrase.into();
        self.mention(phrase.clone());
        self.untidy(phrase);
    }

    pub fn leave_out(&mut self, what: impl Into<Phrase>) {
        let what = what.into();
        self.mention(Phrase { what: format!("skipped {}", what.what), ..what.clone() });
        self.omit(what);
    }

    /// The report also has an `aside`, such as how to get it after all.
    pub fn leave_out_with(&mut self, what: impl Into<String>, aside: &str) {
        let what = what.into();
        self.mention(Phrase::with(format!("skipped {what}"), aside));
        self.omit(what);
    }

    /// Left out as the user asked, so not worth telling.
    pub fn omit(&mut self, what: impl Into<Phrase>) {
        let what = what.into();
        self.untidy(what.clone());
        add(&mut self.left_out, what);
    }

    pub fn warn(&mut self, sentence: impl Into<String>) {
        self.warnings.push(sentence.into());
    }

    /// Adds another file's report.
    pub fn merge(&mut self, other: Self) {
        for (list, more) in [
            (&mut self.phrases, other.phrases),
            (&mut self.untidy, other.untidy),
            (&mut self.left_out, other.left_out),
        ] {
            more.into_iter().for_each(|phrase| add(list, phrase));
        }
        for warning in other.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        self.cut = self.cut.or(other.cut);
        self.all_rows = self.all_rows.into_iter().chain(other.all_rows).reduce(|a, b| a + b);
        self.was_fed |= other.was_fed;
        self.stores_nanos |= other.stores_nanos;
        self.reasons.extend(other.reasons);
    }

    pub fn report(&self, source: &str, job: &Job) {
        if !self.phrases.is_empty() {
            job.note(format!("{source}: {}", texts(&self.phrases).join("; ")));
        }
        let listed =
            if self.warnings.len() > MOST_WARNINGS + 1 { MOST_WARNINGS } else { self.warnings.len() };
        self.warnings[..listed].iter().for_each(|warning| job.note(warning.as_str()));
        if listed < self.warnings.len() {
            job.note(format!(
                "{} like these left out; `schema` lists the types",
                words::count(self.warnings.len() - listed, "more note")
            ));
        }
    }
}
