//! Counts what is wrong with a source that may never end, without a note for each time.

use std::collections::BTreeMap;

use crate::base::job::Job;
use crate::base::quote::quote_name;
use crate::base::words;

/// For each kind: how often it has been met, and how often that was when it was last told.
#[derive(Default)]
pub struct Troubles(BTreeMap<Kind, (usize, usize)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    BadBytes,
    LongLines,
    /// Lines of a log that are rows with only a message.
    Misfits,
    LeftOut,
    /// Values that do not fit this column, which has this type.
    Nulled(String, &'static str),
    /// Values such as `007` in this column of numbers.
    Unpadded(String),
}

/// The start of a line, which may be huge, to quote in a note.
pub fn excerpt(line: &[u8]) -> String {
    words::excerpt(String::from_utf8_lossy(&line[..line.len().min(400)]).trim())
}

impl Kind {
    fn wording(&self, count: usize) -> String {
        match self {
            Self::BadBytes => {
                format!("{} not UTF-8, shown as �", words::count_with(count, "byte", "is", "are"))
            }
            Self::LongLines => format!(
                "{} longer than {}, and cut there",
                words::count_with(count, "line", "is", "are"),
                words::bytes(super::cutter::LONGEST_LINE as u128)
            ),
            Self::Misfits => {
                format!("{} kept only as `message`", words::count_with(count, "line", "is", "are"))
            }
            Self::LeftOut => {
                format!("{} and left out", words::count_with(count, "line", "is no row,", "are no rows,"))
            }
            Self::Nulled(name, ty) => format!(
                "`{name}` is {ty}, so {} null; `types {} text` keeps every value",
                words::count_with(count, "value", "of another kind is", "of other kinds are"),
                quote_name(name)
            ),
            Self::Unpadded(name) => format!(
                "`{name}` holds numbers, so {} leading zeros; `types {} text` keeps them",
                words::count_with(count, "value", "has lost its", "have lost their"),
                quote_name(name)
            ),
        }
    }
}

impl Troubles {
    /// Tells of it the first time, and then each time that its count has grown tenfold.
    pub fn add(&mut self, kind: Kind, count: usize, example: Option<&[u8]>, job: &Job) {
        if count == 0 {
            return;
        }
        let (all, told) = self.0.entry(kind.clone()).or_default();
        *all += count;
        if *all >= 10 * *told {
            *told = *all;
            job.note(format!(
                "{}{}",
                kind.wording(*all),
                example.map(|text| format!(" (`{}`)", excerpt(text))).unwrap_or_default()
            ));
        }
    }

    /// Gives the counts that have grown since they were told.
    pub fn sum_up(&mut self, job: &Job) {
        for (kind, (all, told)) in self.0.iter_mut().filter(|(_, (all, told))| all > told) {
            *told = *all;
            job.note(format!("in all, {}", kind.wording(*all)));
        }
    }
}
