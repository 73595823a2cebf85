//! The small files built into the program, for `load sample NAME`.

use crate::base::error::{Error, Result};
use crate::base::words;

#[derive(Debug)]
pub struct Sample {
    pub name: &'static str,
    /// Its name in `samples/`.
    pub file: &'static str,
    pub about: &'static str,
    pub text: &'static str,
    /// What reads it, if it is a log.
    pub pattern: Option<&'static str>,
}

macro_rules! sample {
    ($name:literal, $ending:literal, $about:literal, $pattern:expr) => {
        Sample {
            name: $name,
            file: concat!($name, $ending),
            about: $about,
            text: include_str!(concat!("../../samples/", $name, $ending)),
            pattern: $pattern,
        }
    };
}

const REQUEST: &str = r"^(?<time>\S+) (?<method>\w+) (?<path>\S+) (?<status>\d+) (?<ms>\d+)ms";

pub const ALL: &[Sample] = &[
    sample!("sales", ".csv", "sales by region, a few minutes apart", None),
    sample!("scores", ".csv", "league tables with ties", None),
    sample!("readings", ".csv", "sensor readings with nulls", None),
    sample!("orders", ".csv", "orders on irregular days", None),
    sample!("clicks", ".csv", "page views by user", None),
    sample!("frames", ".csv", "a timeline in milliseconds", None),
    sample!("meter", ".csv", "hourly power use across two clock changes", None),
    sample!("prices", ".csv", "a year of daily share prices", None),
    sample!("weather", ".csv", "two years of daily weather", None),
    sample!("pumps", ".csv", "two pumps' states, flows and litre counters", None),
    sample!("bookings", ".csv", "meeting rooms booked from start to end", None),
    sample!("bank", ".csv", "an untidy bank export, newest first", None),
    sample!("taps", ".csv", "taps on phones, in the order in which they arrived", None),
    sample!("requests", ".log", "a web server's log", Some(REQUEST)),
];

/// The sample with this name or file name, in any case.
pub fn named(name: &str) -> Result<&'static Sample> {
    let matches =
        |sample: &&Sample| [sample.name, sample.file].iter().any(|own| own.eq_ignore_ascii_case(name));
    ALL.iter().find(matches).ok_or_else(|| {
        let names = || ALL.iter().map(|sample| sample.name);
        let hint = words::suggestion(name, names())
            .unwrap_or_else(|| format!("the samples are {}", names().collect::<Vec<_>>().join(", ")));
        Error::new(format!("no sample named `{}`", words::excerpt(name))).with_hint(hint)
    })
}
