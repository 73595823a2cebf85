//! `timeline`: windows as half-open bars on a time axis, under the rows as dots.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::chart::{canvas, labels_along};
use super::explanation::heading;
use super::terminal::{lines_of, put};
use super::{text, theme};
use crate::insight::{Lane, Timeline};
use crate::words;

pub fn lines(timeline: &Timeline, room: usize) -> Vec<Line<'static>> {
    let Timeline { axis, lanes, .. } = timeline;
    let bars = || lanes.iter().flat_map(|lane| &lane.windows);
    let title =
        |lane: &Lane| if lane.group.is_empty() { "rows".into() } else { text::clip(&lane.group, room / 3) };
    let labels = bars().map(|bar| bar.label.len()).chain(lanes.iter().map(|lane| text::width(&title(lane))));
    let counts = bars().map(|bar| words::grouped(bar.rows as u128).len()).max().unwrap_or(0);
    let left = labels.max().unwrap_or(0) + 2;
    let length = room.saturating_sub(left + counts + 3).max(2);
    // Rounding down keeps a row that is just before a bound on its left.
    let column = |place: f64| left + (axis.share(place) * (length - 1) as f64 + 1e-6) as usize;

    let height = 1 + lanes.len() + timeline.shown();
    let (mut buffer, area) = canvas(room, height);
    for x in labels_along(&mut buffer, area, axis, 0, length, &column) {
        (1..height).for_each(|y| put(&mut buffer, area, (x, y), "╎", theme::FAINT));
    }
    let mut y = 1;
    for lane in lanes {
        put(&mut buffer, area, (0, y), &title(lane), theme::STRONG);
        draw_dots(&mut buffer, area, lane, y, &column);
        for bar in &lane.windows {
            y += 1;
            let (start, end) = (column(bar.start), column(bar.end));
            let (stroke, style) = if bar.rows == 0 { ("┄", theme::FAINT) } else { ("─", theme::ACCENT) };
            put(&mut buffer, area, (0, y), &bar.label, theme::FAINT);
            put(
                &mut buffer,
                area,
                (start, y),
                &format!("[{})", stroke.repeat(end.saturating_sub(start + 1))),
                style,
            );
            let count = format!("{:>counts$}", words::grouped(bar.rows as u128));
            put(
                &mut buffer,
                area,
                (left + length + 2, y),
                &count,
                if bar.rows == 0 { theme::FAINT } else { theme::PLAIN },
            );
        }
        y += 1;
    }

    let (shown, total) = (timeline.shown(), timeline.table.rows());
    let windows = match shown == total {
        true => words::count(total, "window"),
        false => {
            let [first, last, total] =
                [timeline.skipped + 1, timeline.skipped + shown, total].map(|n| words::grouped(n as u128));
            format!("windows {first} to {last} of {total}")
        }
    };
    let summary = format!("{windows} · {} from {}", timeline.time, axis.range());
    let summary = text::paragraph("".into(), &summary, theme::FAINT, room);
    [vec![heading("timeline", &timeline.command, room)], lines_of(&buffer), summary].concat()
}

/// One row is a dot; rows that share a cell are their number, and a square from ten.
fn draw_dots(buffer: &mut Buffer, area: Rect, lane: &Lane, y: usize, column: &dyn Fn(f64) -> usize) {
    let mut rows = vec![0; area.width.into()];
    for (place, count) in &lane.dots {
        rows.get_mut(column(*place)).into_iter().for_each(|rows| *rows += count);
    }
    for (x, rows) in rows.into_iter().enumerate() {
        match rows {
            0 => {}
            1 => put(buffer, area, (x, y), "•", theme::FED),
            2..10 => put(buffer, area, (x, y), &rows.to_string(), theme::FED),
            _ => put(buffer, area, (x, y), "■", theme::FED),
        }
    }
}
