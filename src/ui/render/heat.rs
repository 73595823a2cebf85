//! `plot heat`: a cell is darker for a larger value, so the map reads without colour too.

use ratatui::text::{Line, Span};

use super::chart::canvas;
use super::explanation::heading;
use super::terminal::{lines_of, put};
use super::{text, theme};
use crate::insight::{Heat, Spot};

const SHADES: [&str; 5] = ["·", "░", "▒", "▓", "█"];
/// The heading, the labels and the legend.
const OTHER_LINES: usize = 3;

pub fn lines(plot: &Heat, (room, height): (usize, usize), cursor: Option<Spot>) -> Vec<Line<'static>> {
    let chosen = if let Some(Spot::Cell(x, y)) = cursor { Some((x, y)) } else { None };
    let down = Vec::from_iter(plot.y.labels.iter().map(|label| text::clip(label, room / 4)));
    let left = down.iter().map(|label| text::width(label)).max().unwrap_or(0) + 1;
    let length = room.saturating_sub(left).max(1);
    let (width, tall) = (
        (length / plot.x.labels.len()).clamp(1, 12),
        (height.saturating_sub(OTHER_LINES) / down.len()).clamp(1, 2),
    );
    // What does not fit across comes into sight with the cursor.
    let shown = plot.x.labels.len().min(length / width);
    let first = chosen.map_or(0, |(x, _)| (x + 1).saturating_sub(shown));
    let (mut buffer, area) = canvas(room, 1 + down.len() * tall);
    let (drawn, mut free) = (if width > 3 { width - 1 } else { width }, 0);
    for x in first..first + shown {
        let start = left + (x - first) * width;
        let label = text::clip(&plot.x.labels[x], if plot.x.is_text() && drawn >= 4 { drawn } else { 16 });
        if start >= free && start + text::width(&label) <= room {
            put(&mut buffer, area, (start, 0), &label, theme::FAINT);
            free = start + text::width(&label) + 1;
        }
        for y in 0..down.len() {
            let level = plot
                .cell(x, y)
                .map(|(z, _)| ((plot.z.share(*z) * SHADES.len() as f64) as usize).min(SHADES.len() - 1));
            let shade = level.map_or(" ", |level| SHADES[level]).repeat(drawn);
            (0..tall)
                .for_each(|line| put(&mut buffer, area, (start, 1 + y * tall + line), &shade, theme::ACCENT));
            if chosen == Some((x, y)) {
                put(
                    &mut buffer,
                    area,
                    (start, 1 + y * tall),
                    &format!("{:^drawn$}", "◆"),
                    theme::FED.reversed(),
                );
            }
        }
    }
    for (y, label) in down.iter().enumerate() {
        let style = if chosen.is_some_and(|(_, own)| own == y) { theme::FED } else { theme::PLAIN };
        put(&mut buffer, area, (left - 1 - text::width(label), 1 + y * tall), label, style);
    }
    let hidden = plot.x.labels.len() - shown;
    let detail = if hidden > 0 { format!("{hidden} more across") } else { String::new() };
    [vec![heading(&plot.title, &detail, room)], lines_of(&buffer), vec![legend(plot, left, room)]].concat()
}

/// The shades between the least value and the greatest.
fn legend(plot: &Heat, indent: usize, room: usize) -> Line<'static> {
    let values = || plot.cells.iter().flatten();
    let ends = values().min_by(|a, b| a.0.total_cmp(&b.0)).zip(values().max_by(|a, b| a.0.total_cmp(&b.0)));
    let Some(((_, least), (_, greatest))) = ends.filter(|(a, b)| indent + a.1.len() + b.1.len() + 17 <= room)
    else {
        return Line::default();
    };
    Line::from(vec![
        Span::styled(format!("{:indent$}{least} ", ""), theme::FAINT),
        Span::styled(SHADES.map(|shade| shade.repeat(3)).concat(), theme::ACCENT),
        Span::styled(format!(" {greatest}"), theme::FAINT),
    ])
}
