//! One column while it is being read: the reading in use, those still to try, and its values so far.

use std::sync::atomic::AtomicBool;

use super::builder::Builder;
use super::part::{Data, Part, Strip};
use super::reading::{Reader, Reading};
use super::rules::Rules;
use super::{Cells, Known};
use crate::base::error::{Result, fail};
use crate::io::DateOrder;
use crate::io::scan::Scan;
use crate::table::Type;

/// Why a column is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Values,
    /// Only for what it says about other columns, or to hold it to the type that was asked for.
    Evidence,
    /// It is not read, unless a rule comes to need its evidence.
    None,
    /// It was read for evidence, and is text, which gives none.
    Done,
}

pub struct Column {
    pub name: String,
    pub wanted: Option<Type>,
    pub purpose: Purpose,
    /// The reading in use, then those still to try.
    pub candidates: Vec<Reading>,
    pub builder: Builder,
    /// It must be read again.
    pub stale: bool,
    /// Its values are dropped as it goes, once they have been judged or fed.
    pub sheds: bool,
    /// Why it is text, if no misfit shows that.
    pub reason: Option<String>,
    /// It is known at which end its two-digit years are.
    pub year_is_settled: bool,
}

/// A column for each name, not yet read.
pub fn columns(names: &[String], rules: &Rules, scan: Scan) -> Result<Vec<Column>> {
    let mut wanted = vec![None; names.len()];
    for (typed, ty) in &rules.options.types {
        wanted[crate::io::names::find(names, typed)?] = Some(ty.clone());
    }
    let column = |(name, wanted): (&String, Option<Type>)| {
        let purpose = match (scan.skips(name), &wanted) {
            (false, _) => Purpose::Values,
            (true, None | Some(Type::Text)) => Purpose::None,
            (true, Some(_)) => Purpose::Evidence,
        };
        let candidates = if purpose == Purpose::Values && scan.ends_as_text(name) {
            vec![Reading::Text]
        } else {
            rules.candidates(wanted.as_ref())
        };
        Column::new(name.clone(), wanted, purpose, candidates)
    };
    Ok(names.iter().zip(wanted).map(column).collect())
}

impl Column {
    fn new(name: String, wanted: Option<Type>, purpose: Purpose, candidates: Vec<Reading>) -> Self {
        Self {
            name,
            wanted,
            purpose,
            candidates,
            builder: Builder::new(Data::Bool(Vec::new())),
            stale: purpose != Purpose::None,
            sheds: purpose == Purpose::Evidence,
            reason: None,
            year_is_settled: false,
        }
    }

    /// The same column before any row, to be read for its values only by the reading that it ended with.
    pub fn afresh(&self) -> Self {
        let purpose = if self.purpose == Purpose::Values { Purpose::Values } else { Purpose::None };
        Self::new(self.name.clone(), self.wanted.clone(), purpose, vec![self.reading()])
    }

    /// Its builder holds, or has held, every row so far.
    pub fn is_read(&self) -> bool {
        matches!(self.purpose, Purpose::Values | Purpose::Evidence)
    }

    pub fn reading(&self) -> Reading {
        self.candidates[0]
    }

    pub fn reader<'a>(&'a self, rules: &'a Rules) -> Reader<'a> {
        self.reader_as(self.reading(), rules)
    }

    pub fn reader_as<'a>(&'a self, reading: Reading, rules: &'a Rules) -> Reader<'a> {
        Reader { reading, wanted: self.wanted.as_ref(), rules }
    }

    pub fn read_again_as(&mut self, reading: Reading) {
        self.candidates.insert(0, reading);
        self.stale = true;
    }

    /// Its years may be at either end, which is judged by how all its rows run.
    pub fn has_short_years(&self) -> bool {
        self.builder.seen.short_years > 0
            || matches!(self.reading(), Reading::Time { order: DateOrder::YearFirst, .. })
    }

    /// A rule must see values that have been dropped.
    pub fn misses_values(&self) -> bool {
        self.builder.has_shed() && (self.has_short_years() || self.builder.offsets.differ())
    }

    pub fn plan(&self, index: usize) -> Plan {
        let (candidates, wanted) = (self.candidates.clone(), self.wanted.clone());
        Plan { index, candidates, wanted, known: self.builder.known.clone(), failed: AtomicBool::new(false) }
    }

    /// Commits a block, or else moves on to the candidate that it calls for.
    pub fn take(&mut self, read: Result<Part, Vec<Reading>>) -> Result<bool> {
        match read.map(|part| self.builder.append(part)) {
            Ok(Some(())) => return Ok(true),
            Ok(None) => drop(self.candidates.remove(0)),
            Err(candidates) => self.candidates = candidates,
        }
        if self.candidates.is_empty() {
            let subject = if self.name.is_empty() { "the column".into() } else { format!("`{}`", self.name) };
            fail!("{subject} has numbers that need more than 38 digits");
        }
        self.stale = true;
        Ok(false)
    }
}

/// What workers need to know of a column during one pass.
pub struct Plan {
    pub index: usize,
    candidates: Vec<Reading>,
    wanted: Option<Type>,
    known: Known,
    pub failed: AtomicBool,
}

impl Plan {
    /// The block's values, or else the candidates that are left, starting with one that fits it.
    pub fn read(&self, cells: &Cells, rules: &Rules) -> Result<Part, Vec<Reading>> {
        let (strip, known) = (Strip { cells, column: self.index, rows: cells.rows }, self.known.read());
        let reader =
            |index: usize| Reader { reading: self.candidates[index], wanted: self.wanted.as_ref(), rules };
        let read = |index: usize, rivals: &[Reading]| Part::read(strip, &reader(index), rivals, &known);
        read(0, &self.candidates[1..]).ok_or_else(|| {
            let fits = |index: &usize| {
                self.candidates[*index] == Reading::Text || read(*index, &self.candidates).is_some()
            };
            match (1..self.candidates.len()).find(fits) {
                Some(index) => self.candidates[index..].to_vec(),
                // A type was asked for and the cells disagree on how it is written: most of them win.
                None if self.candidates.len() > 1 => {
                    let misfits =
                        |index: &usize| read(*index, &[]).map_or(usize::MAX, |part| part.misfits.count);
                    (0..self.candidates.len())
                        .min_by_key(misfits)
                        .map(|index| self.candidates[index])
                        .into_iter()
                        .collect()
                }
                None => Vec::new(),
            }
        })
    }
}
