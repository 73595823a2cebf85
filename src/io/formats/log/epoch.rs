//! The times that loggers write into JSON Lines as counts since 1970.
//!
//! A column is taken for one by its name and its first value. It stays one only if every value has as
//! many digits, which is what makes its unit evident.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::stamp::{self, Day};
use crate::base::time::iso;
use crate::base::words;
use crate::io::LoadOptions;
use crate::io::infer::Cells;
use crate::io::report::Report;

/// Without their case and punctuation.
#[rustfmt::skip]
const NAMES: [&str; 16] = [
    "time", "ts", "t", "timestamp", "datetime", "date", "epoch", "unixtime", "eventtime", "logtime", "timems",
    "timemillis", "timestampms", "timeunixnano", "realtimetimestamp", "created",
];

#[derive(Default)]
pub struct Epochs {
    columns: Vec<Candidate>,
}

struct Candidate {
    place: usize,
    name: String,
    /// The digits before the point of its first value, once that has been met.
    digits: std::sync::OnceLock<usize>,
    is_refuted: AtomicBool,
    /// The last reading has left it as it was written.
    is_dropped: bool,
}

impl Epochs {
    /// Gets ready to read columns of these names. Says whether the last reading took some column for
    /// times that is none.
    pub fn prepare(&mut self, names: &[String], options: &LoadOptions) -> bool {
        let mut was_wrong = false;
        for column in
            self.columns.iter_mut().filter(|column| column.is_refuted.load(Relaxed) && !column.is_dropped)
        {
            column.is_dropped = true;
            was_wrong |= column.digits.get().is_some();
        }
        for (place, name) in names.iter().enumerate() {
            let bare = words::loosened(name);
            let is_typed =
                options.types.iter().any(|(own, ty)| words::loosened(own) == bare && !ty.is_time());
            if NAMES.contains(&&*bare) && !is_typed && self.columns.iter().all(|known| known.place != place) {
                let (digits, is_refuted) = Default::default();
                self.columns.push(Candidate {
                    place,
                    name: name.clone(),
                    digits,
                    is_refuted,
                    is_dropped: false,
                });
            }
        }
        was_wrong
    }

    /// Spells the counts as times.
    pub fn rewrite(&self, cells: &mut Cells) {
        for column in self.columns.iter().filter(|column| !column.is_refuted.load(Relaxed)) {
            if column.place < cells.stride && column.rewrite(cells).is_none() {
                column.is_refuted.store(true, Relaxed);
            }
        }
    }

    pub fn describe(&self, report: &mut Report) {
        for column in self.columns.iter().filter(|column| !column.is_refuted.load(Relaxed)) {
            let unit = match column.digits.get() {
                None => continue,
                Some(10) => "seconds",
                Some(13) => "milliseconds",
                Some(16) => "microseconds",
                Some(_) => "nanoseconds",
            };
            report.decide(format!("`{}` as {unit} since 1970", column.name));
        }
    }
}

impl Candidate {
    fn rewrite(&self, cells: &mut Cells) -> Option<()> {
        let (mut bytes, mut starts, mut copied) = (Vec::new(), Vec::new(), 0);
        for row in 0..cells.rows {
            let (index, text) = (row * cells.stride + self.place, cells.cell(row, self.place).text);
            if text.is_empty() {
                continue;
            }
            let stamp = stamp::epoch(text).filter(|stamp| stamp.length == text.len())?;
            let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let (Day::Known(days), true) = (stamp.day, *self.digits.get_or_init(|| digits) == digits) else {
                return None;
            };
            copy(cells, copied..index, &mut bytes, &mut starts);
            starts.push(bytes.len() as u32);
            // A float's last digits are not a part of the time.
            let nanos = (stamp.clock % 1_000_000_000) as u32;
            let nanos = if digits == 10 && text.len() < 20 {
                ((nanos + 500) / 1000 * 1000).min(999_999_000)
            } else {
                nanos
            };
            iso::write_timestamp(
                &mut bytes,
                days * 86_400 + stamp.clock / 1_000_000_000,
                nanos,
                iso::digits_needed(nanos),
            );
            bytes.extend_from_slice(b"Z,");
            copied = index + 1;
        }
        if copied > 0 {
            copy(cells, copied..cells.rows * cells.stride, &mut bytes, &mut starts);
            starts.push(bytes.len() as u32);
            (cells.bytes, cells.starts) = (bytes, starts);
        }
        Some(())
    }
}

fn copy(cells: &Cells, run: std::ops::Range<usize>, bytes: &mut Vec<u8>, starts: &mut Vec<u32>) {
    let (from, to, base) = (cells.starts[run.start], cells.starts[run.end], bytes.len() as u32);
    starts.extend(cells.starts[run].iter().map(|start| start - from + base));
    bytes.extend_from_slice(&cells.bytes[from as usize..to as usize]);
}
