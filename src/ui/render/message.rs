//! Notes and errors.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use ratatui::text::{Line, Span};

use super::{Terminal, text, theme};
use crate::base::error::{Error, ErrorKind};

/// A note on a line of its own, with the line break.
pub fn note(note: &str, terminal: &Terminal) -> String {
    terminal.text(&note_lines(note, room(terminal)))
}

/// An error with its caret and hint, ending in a line break.
pub fn error(error: &Error, terminal: &Terminal) -> String {
    terminal.text(&error_lines(error, room(terminal)))
}

/// The line that `--timing` writes for a statement.
pub fn timing(elapsed: std::time::Duration, statement: &str) -> String {
    let one_line = text::visible(&statement.replace(['\n', '\r', '\t'], " "));
    format!("timing\t{:.6}\t{one_line}", elapsed.as_secs_f64())
}

/// The question to ask before these tables' steps are dropped, if there are any.
pub fn unsaved_steps(tables: &[(String, usize)]) -> Option<String> {
    let steps = match tables {
        [] => return None,
        [(name, steps)] => format!("{steps} steps of {}", text::clip(name, 16)),
        several => format!("steps of {} tables", several.len()),
    };
    Some(format!("{steps} are not saved (`steps to PATH`); quit anyway?"))
}

/// In a pipe a message stays on one line, for whatever searches it.
fn room(terminal: &Terminal) -> usize {
    terminal.size.map_or(usize::MAX, |(width, _)| width.into())
}

pub fn note_lines(note: &str, room: usize) -> Vec<Line<'static>> {
    text::paragraph(Span::styled("note: ", theme::NOTE), note, theme::PLAIN, room)
}

pub fn error_lines(error: &Error, room: usize) -> Vec<Line<'static>> {
    if error.kind == ErrorKind::Cancelled {
        return vec![Line::styled(error.message.clone(), theme::FAINT)];
    }
    let mut lines =
        text::paragraph(Span::styled("error: ", theme::ERROR), &error.message, theme::STRONG, room);
    let mut hint = error.hint.as_deref();
    for line in snippet(error, room) {
        let (gutter, rest) = line.split_at(line.find('|').map_or(0, |bar| bar + 1));
        let gutter = Span::styled(gutter.to_owned(), theme::FAINT);
        let is_caret = rest.contains('^') && rest.chars().all(|mark| matches!(mark, ' ' | '^'));
        let mut spans =
            vec![gutter, Span::styled(rest.to_owned(), if is_caret { theme::ERROR } else { theme::PLAIN })];
        let fits = |hint: &mut &str| {
            is_caret && !hint.contains('\n') && line.len() + 1 + text::width(&text::visible(hint)) <= room
        };
        spans.extend(
            hint.take_if(fits).map(|hint| Span::styled(format!(" {}", text::visible(hint)), theme::ACCENT)),
        );
        lines.push(Line::from(spans));
    }
    lines
        .extend(hint.into_iter().flat_map(|hint| {
            text::paragraph(Span::styled("help: ", theme::FOCUS), hint, theme::PLAIN, room)
        }));
    lines
}

/// The line of the source that the error points into, and the caret under it.
fn snippet(error: &Error, room: usize) -> Vec<String> {
    let Some((source, place)) = error.source.as_deref().zip(error.place.clone()) else { return Vec::new() };
    let source = source.trim_end();
    let start = source.floor_char_boundary(place.start);
    let line_start = source[..start].rfind('\n').map_or(0, |end| end + 1);
    let line = source[line_start..].lines().next().unwrap_or_default();
    let start = line.floor_char_boundary(start - line_start);
    let end = line.floor_char_boundary(place.end.saturating_sub(line_start)).max(start);
    let [before, within, after] =
        [&line[..start], &line[start..end], &line[end..]].map(|part| text::visible(&part.replace('\t', " ")));
    let caret = AnnotationKind::Primary.span(before.len()..before.len() + within.len());
    let snippet = Snippet::source(format!("{before}{within}{after} "))
        .line_numbering(source.contains('\n'))
        .line_start(source[..line_start].matches('\n').count() + 1)
        .annotation(caret);
    let report = [Group::with_level(Level::ERROR).element(snippet)];
    let rendered = Renderer::plain().term_width(room.clamp(40, 200)).render(&report);
    let lines = rendered.lines().filter(|line| line.trim() != "|");
    lines.map(|line| format!(" {}", line.trim_end())).collect()
}
