//! The command line's flags. `--help`, the completions and the man page are all made from these.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, ValueHint};

use crate::base::time::Zone;
use crate::io::Format;
use crate::lang::Parameter;

const EXAMPLES: &str = "\
Examples:
  windrow sales.csv                    open the prompt
  windrow sales.csv --view             open the full screen
  windrow -c learn                     take the lessons
  windrow sales.csv -c 'cumsum amount by region order date'
  windrow sales.csv -c 'window time 5m agg sum(amount)' > sums.csv
  cat sales.csv | windrow -c 'check amount >= 0'
  windrow --follow app.log -c 'window 1m by level agg count()'
  windrow export.csv -w ws -c history  keep versions between runs

Exit status:
  0 done, 1 a command failed, 2 wrong usage, 3 a check does not hold

`windrow -c help` lists the commands.";

/// Window analytics on a file, at a prompt, on the full screen or in a script
#[derive(Debug, Parser)]
#[command(name = "windrow", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Arguments {
    /// Files to load, each as a table named after its stem; `-` is standard input. The first is current
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,

    /// Run these commands, separated by `;` or line breaks, and print the result
    #[arg(short, long = "command", value_name = "COMMANDS", allow_hyphen_values = true)]
    pub commands: Vec<String>,

    /// Run the commands in this file; `-` is standard input
    #[arg(short = 'f', long = "file", value_name = "SCRIPT", value_hint = ValueHint::FilePath)]
    pub scripts: Vec<PathBuf>,

    /// Give the parameter $NAME a value, which wins over a script's own `set`
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<Parameter>,

    /// How tables are printed [default: grid on a terminal, else csv]
    #[arg(long, value_name = "F", ignore_case = true, overrides_with = "format")]
    pub format: Option<Output>,

    /// Keep every table, version, stream and def in this folder, between runs
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub workspace: Option<PathBuf>,

    /// The local time zone, such as Europe/Madrid or +05:30 [default: the system's]
    #[arg(long, value_parser = zone, allow_hyphen_values = true)]
    pub zone: Option<Zone>,

    /// Open the full screen, after any commands
    #[arg(long)]
    pub view: bool,

    /// Go on reading the first FILE, or the pipe, as it grows
    #[arg(long)]
    pub follow: bool,

    /// With --follow, how long a window waits for rows that are out of order [default: 5s]
    #[arg(long, value_name = "D", requires = "follow", value_parser = length)]
    pub late: Option<String>,

    /// With --follow, keep only this much of the source's rows [default: what fits]
    #[arg(long, value_name = "D", requires = "follow", value_parser = length)]
    pub keep: Option<String>,

    /// Write each statement's seconds to standard error
    #[arg(long)]
    pub timing: bool,

    /// Leave out notes
    #[arg(short, long)]
    pub quiet: bool,

    /// Print a completion script for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,

    /// Print the man page
    #[arg(long, exclusive = true)]
    pub man: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Output {
    Grid,
    Csv,
    Tsv,
    Json,
    Jsonl,
    #[value(alias = "md")]
    Markdown,
}

impl Output {
    /// `None` is the grid.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Grid => None,
            Self::Csv => Some(Format::Csv),
            Self::Tsv => Some(Format::Tsv),
            Self::Json => Some(Format::Json),
            Self::Jsonl => Some(Format::JsonLines),
            Self::Markdown => Some(Format::Markdown),
        }
    }
}

fn parameter(setting: &str) -> Result<Parameter, String> {
    let (name, value) = setting.split_once('=').ok_or("write NAME=VALUE")?;
    Parameter::new(name.trim(), value).map_err(|error| error.one_line())
}

fn length(text: &str) -> Result<String, String> {
    let is_plain = text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ". ".contains(c));
    let is_length = is_plain && crate::lang::parse(&format!("follow late {text}")).is_ok();
    if is_length { Ok(text.into()) } else { Err("write a duration, such as 30s or 1h".into()) }
}

fn zone(name: &str) -> Result<Zone, String> {
    Zone::named(name).map_err(|error| error.one_line())
}
