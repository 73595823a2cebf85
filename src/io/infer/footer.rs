//! Tells a total at the end of a table from its data.
//!
//! A last row that might be one is held back until the columns above it have their types.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Match};

use super::Cells;
use super::column::Column;
use super::part::Data;
use super::reading::{Reading, Value};
use super::rules::Rules;
use super::scaled::{Ticks, per_unit, rescaled};
use super::seen::Seen;
use crate::base::error::Result;
use crate::base::simd::dispatch;
use crate::io::report::Report;

#[rustfmt::skip]
const TOTAL_WORDS: [&str; 31] = [
    "total", "totals", "subtotal", "subtotals", "sum", "totale", "totali", "subtotale", "totaal", "subtotaal", "totaux",
    "totales", "totalt", "summe", "gesamt", "gesamtsumme", "zwischensumme", "ergebnis", "gesamtergebnis", "insgesamt",
    "summa", "suma", "razem", "celkem", "yhteensä", "итого", "合計", "合计", "总计", "小計", "小计",
];

/// Whether `text` has a word for a total, and if so whether it says little else.
pub fn says_total(text: &[u8]) -> Option<bool> {
    let text = str::from_utf8(text).ok().filter(|text| text.len() <= 60)?.to_lowercase();
    let words = || text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_filler = |word: &str| ["grand", "général", "general", "overall", "all"].contains(&word);
    words()
        .any(|word| TOTAL_WORDS.contains(&word))
        .then(|| words().all(|word| TOTAL_WORDS.contains(&word) || is_filler(word)))
}

/// Whether some word in a stretch of lines is one for a total. Far quicker than asking each cell.
pub fn mentions_total(lines: &[u8]) -> bool {
    static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| AhoCorasick::new(TOTAL_WORDS).ok());
    let text = String::from_utf8_lossy(lines).to_lowercase();
    let is_word = |found: Match| {
        !text[..found.start()].ends_with(char::is_alphanumeric)
            && !text[found.end()..].starts_with(char::is_alphanumeric)
    };
    WORDS.as_ref().is_some_and(|words| words.find_overlapping_iter(&text).any(is_word))
}

/// A table's last row, if it says total or has no label.
#[derive(Debug, Default)]
pub struct Tail(Cells);

impl Tail {
    /// Whether the last row of `cells` is such a row.
    pub fn could_take(cells: &Cells, columns: usize) -> bool {
        let Some(last) = cells.rows.checked_sub(1).filter(|_| columns > 1) else { return false };
        cells.cell(last, 0).is_blank() || cells.row(last).any(|cell| says_total(cell.text).is_some())
    }

    pub(super) fn has_row(&self) -> bool {
        self.0.rows > 0
    }

    /// Moves such a row out of the source's last block.
    pub fn split_off(cells: &mut Cells, columns: usize) -> Result<Self> {
        let mut tail = Cells { native: cells.native, ..Cells::default() };
        tail.restart(cells.stride);
        if Self::could_take(cells, columns) {
            tail.push_row(cells, cells.rows - 1)?;
            cells.rows -= 1;
        }
        Ok(Self(tail))
    }

    /// The row, if it is data after all.
    pub(super) fn kept(&self, columns: &[Column], rules: &Rules, report: &mut Report) -> Result<Cells> {
        let mut kept = self.0.clone();
        if kept.rows > 0 && self.is_total(columns, rules, report) {
            kept.restart(kept.stride);
        }
        Ok(kept)
    }

    /// How many of the row's numbers are their column's sum, how many are not, and the largest that is.
    fn sums(&self, columns: &[Column], rules: &Rules) -> (usize, usize, f64) {
        let (mut sums, mut others, mut largest) = (0, 0, 0.0f64);
        for (cell, column) in self.0.row(0).zip(columns) {
            let value = column.reader(rules).value(cell, self.0.native, &mut Seen::default());
            if let (Reading::Number { .. }, Some(value @ (Value::Exact(..) | Value::Float(_)))) =
                (column.reading(), value)
            {
                let is_sum = column.builder.total().is(value).unwrap_or(false);
                (sums, others) = (sums + usize::from(is_sum), others + usize::from(!is_sum));
                largest = largest.max(value.to_float().filter(|_| is_sum).map_or(0.0, f64::abs));
            }
        }
        (sums, others, largest)
    }

    /// Analytics tools leave a total's label out, but then no other row lacks one.
    fn alone_lacks_label(&self, columns: &[Column]) -> bool {
        self.0.cell(0, 0).is_blank() && columns[0].builder.null_count == 0 && columns[0].builder.rows > 1
    }

    fn warn_if_unlabelled_sum(&self, columns: &[Column], rules: &Rules, report: &mut Report) {
        if self.alone_lacks_label(columns) && self.sums(columns, rules).2 > 0.0 {
            report.warn("the last row has no label and is the sum of the rows above; it is kept, and `delete where …` removes it");
        }
    }

    /// Every number in the row must be its column's sum; if the label is just "total", one that is
    /// not zero will do, since the others may be averages.
    fn is_total(&self, columns: &[Column], rules: &Rules, report: &mut Report) -> bool {
        let (sums, others, largest) = self.sums(columns, rules);
        let telling = largest > 0.0;
        let bare = self.0.row(0).any(|cell| says_total(cell.text) == Some(true));
        let rows = columns.first().map_or(0, |column| column.builder.rows);
        let is_total = if bare {
            telling || sums > 0 && others == 0
        } else if self.0.cell(0, 0).is_blank() {
            // One small number could be the sum by chance, as the count of a null key often is.
            let values = self.0.row(0).filter(|cell| !cell.is_blank()).count();
            self.alone_lacks_label(columns)
                && values > 1
                && (telling && sums > 1 || largest >= 100.0 && rows > 2)
        } else {
            telling && others == 0 && rows > 1
        };
        if is_total {
            report.leave_out("a total row at the end");
        } else if bare && others > 0 {
            report.warn("the last row says total but is not the sum of the rows above, so it is kept; `delete where …` removes it");
        } else {
            self.warn_if_unlabelled_sum(columns, rules, report);
        }
        is_total
    }
}

/// The sum of a column's numbers.
#[derive(Clone, Copy)]
pub(super) struct Total {
    /// With its places, unless some number is a float or the sum is too long.
    exact: Option<(i128, u8)>,
    float: f64,
    /// The sum of their sizes, which bounds the rounding error.
    size: f64,
}

impl Default for Total {
    fn default() -> Self {
        Self { exact: Some((0, 0)), float: 0.0, size: 0.0 }
    }
}

/// Halves of 32 bits cannot overflow in a table's rows, and add several at a time where 128 bits do not.
#[inline(always)]
fn sum_and_size(ticks: &[i64]) -> (i128, f64) {
    let (mut high, mut low, mut high_size, mut low_size) = (0i64, 0u64, 0u64, 0u64);
    for tick in ticks {
        high += tick >> 32;
        low += u64::from(*tick as u32);
        high_size += tick.unsigned_abs() >> 32;
        low_size += u64::from(tick.unsigned_abs() as u32);
    }
    ((i128::from(high) << 32) + i128::from(low), high_size as f64 * 2f64.powi(32) + low_size as f64)
}

impl Total {
    pub fn and(self, more: &Data) -> Self {
        match more {
            Data::Exact(scaled) => {
                let (sum, size) = match &scaled.ticks {
                    Ticks::Narrow(ticks) => {
                        let (sum, size) = dispatch(
                            #[inline(always)]
                            || sum_and_size(ticks),
                        );
                        (Some(sum), size)
                    }
                    Ticks::Wide(ticks) => (
                        ticks.iter().copied().try_fold(0, i128::checked_add),
                        ticks.iter().map(|tick| tick.unsigned_abs() as f64).sum(),
                    ),
                };
                let exact = self.exact.zip(sum).and_then(|((earlier, places), sum)| {
                    Some((rescaled(earlier, places, scaled.scale)?.checked_add(sum)?, scaled.scale))
                });
                let unit = per_unit(scaled.scale) as f64;
                let float = self.float + sum.map_or(f64::NAN, |sum| sum as f64 / unit);
                Self { exact, float, size: self.size + size / unit }
            }
            Data::Float(floats) => Self {
                exact: None,
                float: self.float + floats.iter().sum::<f64>(),
                size: self.size + floats.iter().map(|float| float.abs()).sum::<f64>(),
            },
            Data::Bool(_) | Data::Text(_) => self,
        }
    }

    /// A total may be shown with fewer places than the rows.
    fn is(self, shown: Value) -> Option<bool> {
        if let (Some((sum, scale)), Value::Exact(shown, places)) = (self.exact, shown) {
            let finest = places.max(scale);
            let gap = rescaled(sum, scale, finest)?.abs_diff(rescaled(shown, places, finest)?);
            return Some(gap <= rescaled(1, places, finest)?.unsigned_abs() / 2);
        }
        let rounding =
            if let Value::Exact(_, places) = shown { 0.5 * 0.1f64.powi(places.into()) } else { 0.0 };
        Some((self.float - shown.to_float()?).abs() <= rounding + 1e-9 * self.size)
    }
}
