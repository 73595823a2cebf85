//! The one table of keys. It feeds the key handler, the help overlay and the manual.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::lang::Knob;

/// A `bool` is the direction: down, right, later or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Row(bool),
    Column(bool),
    Page(bool),
    HalfPage(bool),
    EndRow(bool),
    EndColumn(bool),
    GoToRow,
    Search,
    Match(bool),
    Open,
    PartitionOrder,
    Explain,
    Compare,
    Timeline,
    Turn(Knob, bool),
    Command,
    Steps,
    AddStep { after: bool },
    Sort { descending: bool },
    Filter { keep: bool },
    Undo,
    Redo,
    Version(bool),
    Frequencies,
    Describe,
    Plot,
    Histogram,
    Bars,
    Write,
    WholeCell,
    Copy,
    Hide,
    ShowAll,
    Freeze,
    Widen(bool),
    Help,
    Back,
    Cancel,
    Interrupt,
    Redraw,
    Suspend,
}

impl Action {
    /// Whether it would mislead on the first rows of a table that is still loading.
    pub fn needs_all_rows(self) -> bool {
        use Action::*;
        let moves = matches!(self, Row(_) | Column(_) | Page(_) | HalfPage(_) | EndRow(false) | EndColumn(_));
        let shapes = matches!(self, Hide | ShowAll | Freeze | Widen(_));
        !(moves || shapes || matches!(self, Command | WholeCell | Copy | Help | Back))
    }
}

/// One line of help: each action with its keys, the usual key first.
pub struct Binding {
    pub keys: &'static [(&'static str, Action)],
    pub help: &'static str,
}

/// A title, and the lines under it.
pub type Group = (&'static str, &'static [Binding]);

const fn bind(keys: &'static [(&'static str, Action)], help: &'static str) -> Binding {
    Binding { keys, help }
}

use Action::*;

#[rustfmt::skip]
pub const GROUPS: [Group; 6] = [
    ("Windows", &[
        bind(&[("Enter", Open)], "open the source rows"),
        bind(&[("o", PartitionOrder)], "rows in partition order"),
        bind(&[("e", Explain)], "explain this cell"),
        bind(&[("c", Compare)], "compare with other rules"),
        bind(&[("t", Timeline)], "timeline of the windows"),
        bind(&[("+ =", Turn(Knob::Size, true)), ("- _", Turn(Knob::Size, false))], "turn the size up, down"),
        bind(&[(">", Turn(Knob::Offset, true)), ("<", Turn(Knob::Offset, false))], "turn the offset up, down"),
        bind(&[("}", Turn(Knob::Hop, true)), ("{", Turn(Knob::Hop, false))], "turn the hop up, down"),
    ]),
    ("Change the table", &[
        bind(&[(":", Command)], "any command, previewed"),
        bind(&[("E", Steps)], "list the steps, to edit"),
        bind(&[("i", AddStep { after: false }), ("a", AddStep { after: true })], "there: add before, after"),
        bind(&[("s", Sort { descending: false }), ("S", Sort { descending: true })], "sort up, down"),
        bind(&[("f", Filter { keep: true }), ("!", Filter { keep: false })], "keep, drop this value"),
        bind(&[("u", Undo), ("U", Redo)], "undo, redo"),
        bind(&[("[", Version(false)), ("]", Version(true))], "earlier, later version"),
    ]),
    ("Look closer", &[
        bind(&[("F", Frequencies)], "frequencies of the column"),
        bind(&[("d", Describe)], "describe every column"),
        bind(&[("p", Plot), ("P", Histogram)], "plot, histogram"),
        bind(&[("w", Write)], "write the plot to a file"),
        bind(&[("v", WholeCell), ("y", Copy)], "see, copy the whole cell"),
    ]),
    ("Move", &[
        bind(&[("j ↓", Row(true)), ("k ↑", Row(false))], "down, up"),
        bind(&[("h ← Shift-Tab", Column(false)), ("l → Tab", Column(true))], "left, right"),
        bind(&[("Ctrl-F PgDn Space", Page(true)), ("Ctrl-B PgUp", Page(false))], "a page down, up"),
        bind(&[("Ctrl-D", HalfPage(true)), ("Ctrl-U", HalfPage(false))], "half a page"),
        bind(&[("g Home", EndRow(false)), ("G End", EndRow(true))], "first, last row"),
        bind(&[("0 ^", EndColumn(false)), ("$", EndColumn(true))], "first, last column"),
        bind(&[("#", GoToRow)], "go to a row"),
        bind(&[("/", Search)], "search"),
        bind(&[("n", Match(true)), ("N", Match(false))], "next, previous match"),
    ]),
    ("Columns", &[
        bind(&[("x", Hide), ("X", ShowAll)], "hide, show all"),
        bind(&[("b", Bars)], "numbers as bars"),
        bind(&[("z", Freeze)], "freeze up to here"),
        bind(&[(")", Widen(true)), ("(", Widen(false))], "wider, narrower"),
    ]),
    ("The screen", &[
        bind(&[("q", Back)], "go back, or leave"),
        bind(&[("Esc", Cancel)], "drop or stop something"),
        bind(&[("Ctrl-C", Interrupt)], "stop, or leave"),
        bind(&[("Ctrl-L", Redraw), ("Ctrl-Z", Suspend)], "redraw, suspend"),
        bind(&[("? F1", Help)], "these keys"),
    ]),
];

/// What some of those keys do while a plot is open.
#[rustfmt::skip]
pub const ON_A_PLOT: Group = ("On a plot", &[
    bind(&[("h ←", Column(false)), ("l →", Column(true))], "move along"),
    bind(&[("j ↓", Row(true)), ("k ↑", Row(false))], "another line, bar or cell"),
    bind(&[("0 ^", EndColumn(false)), ("$", EndColumn(true))], "to either end"),
    bind(&[("n", Match(true)), ("N", Match(false))], "next, previous peak"),
    bind(&[("+ =", Turn(Knob::Size, true)), ("- _", Turn(Knob::Size, false))], "zoom in, out"),
    bind(&[(">", Turn(Knob::Offset, true)), ("<", Turn(Knob::Offset, false))], "pan right, left"),
    bind(&[("u", Undo)], "show the whole again"),
    bind(&[("Enter", Open)], "open the rows behind it"),
    bind(&[("w", Write)], "write it to a file"),
]);

/// A key as the table spells it.
pub fn name(key: KeyEvent) -> String {
    match key.code {
        // Windows reports AltGr as both.
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
            letter.into()
        }
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("Ctrl-{}", letter.to_ascii_uppercase())
        }
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::ALT) => format!("Alt-{letter}"),
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(letter) => letter.into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Up => "↑".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::BackTab => "Shift-Tab".into(),
        KeyCode::F(number) => format!("F{number}"),
        code => format!("{code:?}"),
    }
}

fn all() -> impl Iterator<Item = &'static (&'static str, Action)> {
    GROUPS.iter().chain([&ON_A_PLOT]).flat_map(|(_, bindings)| *bindings).flat_map(|binding| binding.keys)
}

pub fn action(key: &str) -> Option<Action> {
    all().find(|(keys, _)| keys.split(' ').any(|name| name == key)).map(|(_, action)| *action)
}

/// The name of every key that has an action.
pub fn key_names() -> impl Iterator<Item = &'static str> {
    all().flat_map(|(keys, _)| keys.split(' '))
}

/// The usual key of each action, with spaces between.
pub fn usual(actions: impl IntoIterator<Item = Action>) -> String {
    let key = |action| all().find(|(_, other)| *other == action).and_then(|(keys, _)| keys.split(' ').next());
    actions.into_iter().filter_map(key).collect::<Vec<_>>().join(" ")
}

/// The tables of the manual's page on keys, in Markdown.
pub fn manual() -> String {
    let keys = |(keys, _): &(&str, Action)| {
        keys.split(' ').map(|key| format!("`{key}`")).collect::<Vec<_>>().join(" ")
    };
    let row = |binding: &Binding| {
        format!("| {} | {} |\n", binding.keys.iter().map(keys).collect::<Vec<_>>().join(", "), binding.help)
    };
    let table = |(title, bindings): Group| {
        format!(
            "## {title}\n\n| keys | what they do |\n|---|---|\n{}",
            bindings.iter().map(row).collect::<String>()
        )
    };
    GROUPS.into_iter().chain([ON_A_PLOT]).map(table).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_key_has_two_meanings() {
        for (keys, action) in super::all() {
            keys.split(' ').for_each(|key| assert_eq!(super::action(key), Some(*action), "{key}"));
        }
    }
}
