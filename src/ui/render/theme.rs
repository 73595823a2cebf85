//! Every style on screen.
//!
//! Nothing sets a background, and each colour is a mid-tone that reads on black and on white. A
//! meaning never rests on colour alone: it also has a mark or a weight, which `NO_COLOR` keeps.

use ratatui::style::{Color, Style};

use crate::lang::Role;

const BLUE: Color = Color::Indexed(32);
const ORANGE: Color = Color::Indexed(166);
const GREEN: Color = Color::Indexed(29);
const RED: Color = Color::Indexed(167);
const PURPLE: Color = Color::Indexed(133);
const OLIVE: Color = Color::Indexed(136);

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const NULL: Style = Style::new().dim().italic();
pub const ACCENT: Style = Style::new().fg(BLUE);
/// The column that a step made, a key to press, a heading.
pub const FOCUS: Style = ACCENT.bold();
pub const CURSOR: Style = FOCUS.reversed();
/// The values that fed a cell.
pub const FED: Style = Style::new().fg(ORANGE).bold();
pub const CHANGED: Style = FED;
pub const ADDED: Style = Style::new().fg(GREEN);
pub const REMOVED: Style = Style::new().fg(RED);
pub const FOUND: Style = Style::new().underlined().bold();
pub const NOTE: Style = Style::new().fg(OLIVE).bold();
pub const ERROR: Style = REMOVED.bold();
pub const LITERAL: Style = ADDED;
pub const KEYWORD: Style = Style::new().fg(PURPLE);

/// The lines of a plot.
pub const SERIES: [Color; 6] = [BLUE, ORANGE, GREEN, PURPLE, OLIVE, RED];

/// A log line's level. The usual one is plain, so that the others stand out.
pub fn of_level(level: &str) -> Style {
    match level.to_ascii_lowercase().as_str() {
        "emerg" | "emergency" | "alert" | "panic" | "fatal" | "crit" | "critical" | "severe" | "error"
        | "err" | "e" | "f" => ERROR,
        "warning" | "warn" | "w" => NOTE,
        "notice" => ACCENT,
        "debug" | "trace" | "verbose" | "fine" | "finer" | "finest" | "d" => FAINT,
        _ => PLAIN,
    }
}

/// A word of a command that is being typed.
pub fn of_role(role: Role) -> Style {
    match role {
        Role::Verb => FOCUS,
        Role::Keyword => KEYWORD,
        Role::Function => ACCENT,
        Role::Number | Role::Text => LITERAL,
        Role::Comment => FAINT,
    }
}
