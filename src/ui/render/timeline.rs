//! `timeline`: windows as half-open bars on a time axis, under the rows as dots.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::chart::{canvas, labels_along};
use super::explanation::heading;
use super::terminal::{lines_of, put};
use super::{text, theme};
use crate::base::words;
use crate::insight::{Lane, Stretch, Timeline};

const WATERMARK: &str = "┃";

pub fn lines(timeline: &Timeline, room: usize) -> Vec<Line<'static>> {
    let lanes = || timeline.stretches.iter().flat_map(|stretch| &stretch.lanes);
    let bars = || lanes().flat_map(|lane| &lane.windows);
    let dates = timeline.stretches.iter().map(|stretch| stretch.date.len());
    let labels = bars()
        .map(|bar| bar.label.len())
        .chain(dates)
        .chain(lanes().map(|lane| text::width(&title(lane, room))));
    let counts = bars().map(|bar| words::grouped(bar.rows as u128).len()).max().unwrap_or(0);
    let layout =
        Track { room, left: labels.max().unwrap_or(0) + 4, counts, closed_right: timeline.closed_right };

    let (shown, total) = (timeline.shown(), timeline.table.rows());
    let windows = match shown == total {
        true => words::count(total, "window"),
        false => {
            let [first, last, total] =
                [timeline.skipped + 1, timeline.skipped + shown, total].map(|n| words::grouped(n as u128));
            format!("windows {first} to {last} of {total}")
        }
    };
    let mark = timeline.watermark.as_ref().and_then(|mark| mark.as_f64());
    let drawn = timeline.stretches.iter().flat_map(|stretch| layout.draw(stretch, mark));
    let legend = timeline.watermark.iter().map(|mark| {
        let legend = format!("{WATERMARK} the watermark, {mark}: windows that end by then are closed");
        Line::styled(text::clip(&legend, room), theme::CHANGED)
    });
    [heading(&windows, &timeline.command, room)].into_iter().chain(drawn).chain(legend).collect()
}

fn title(lane: &Lane, room: usize) -> String {
    match lane.group.split_once(" = ") {
        _ if lane.group.is_empty() => "rows".into(),
        // Every lane has the same key, and the value is what tells them apart.
        Some((_, value)) if text::width(&lane.group) > room / 3 => text::clip(value, room / 3),
        _ => text::clip(&lane.group, room / 3),
    }
}

struct Track {
    room: usize,
    /// Where the axes start.
    left: usize,
    /// The width of the counts at the right.
    counts: usize,
    closed_right: bool,
}

impl Track {
    fn draw(&self, Stretch { axis, date, lanes }: &Stretch, watermark: Option<f64>) -> Vec<Line<'static>> {
        let Self { room, left, counts, closed_right } = *self;
        let length = room.saturating_sub(left + counts + 3).max(2);
        // A row that is just inside a window's open end is rounded away from it.
        let column = |place: f64| {
            let cells = axis.share(place) * (length - 1) as f64;
            left + if closed_right { (cells - 1e-6).ceil() } else { cells + 1e-6 } as usize
        };
        let (opening, closing) = if closed_right { ('(', ']') } else { ('[', ')') };
        let height = 1 + lanes.iter().map(|lane| 1 + lane.windows.len()).sum::<usize>();
        let (mut buffer, area) = canvas(room, height);
        for x in labels_along(&mut buffer, area, axis, 0, length, &column) {
            (1..height).for_each(|y| put(&mut buffer, area, (x, y), "╎", theme::FAINT));
        }
        put(&mut buffer, area, (0, 0), date, theme::STRONG);
        let mut y = 1;
        for lane in lanes {
            put(&mut buffer, area, (0, y), &" ".repeat(room), theme::PLAIN);
            put(&mut buffer, area, (0, y), &title(lane, room), theme::FED);
            draw_dots(&mut buffer, area, lane, y, &column);
            for bar in &lane.windows {
                y += 1;
                let (start, end) = (column(bar.start), column(bar.end));
                let (stroke, style) =
                    if bar.rows == 0 { ("┄", theme::FAINT) } else { ("─", theme::ACCENT) };
                put(&mut buffer, area, (0, y), &bar.label, theme::PLAIN);
                put(
                    &mut buffer,
                    area,
                    (start, y),
                    &format!("{opening}{}{closing}", stroke.repeat(end.saturating_sub(start + 1))),
                    style,
                );
                let count = format!("{:>counts$}", words::grouped(bar.rows as u128));
                put(&mut buffer, area, (left + length + 2, y), &count, style);
            }
            y += 1;
        }
        if let Some(x) = watermark.filter(|mark| (axis.low..=axis.high).contains(mark)).map(column) {
            // The rows' dots and the windows' bounds stay in sight.
            for y in 1..height {
                if buffer.cell((x as u16, y as u16)).is_some_and(|cell| " ╎─┄".contains(cell.symbol()))
                {
                    put(&mut buffer, area, (x, y), WATERMARK, theme::CHANGED);
                }
            }
        }
        lines_of(&buffer)
    }
}

/// One row is a dot, and rows that share a cell are their number. A crowd is drawn by its density.
fn draw_dots(buffer: &mut Buffer, area: Rect, lane: &Lane, y: usize, column: &dyn Fn(f64) -> usize) {
    let mut rows = vec![0usize; area.width.into()];
    for (place, count) in &lane.dots {
        rows.get_mut(column(*place)).into_iter().for_each(|rows| *rows += count);
    }
    let most = rows.iter().copied().max().unwrap_or(0);
    let is_crowd = most > 9 || rows.iter().filter(|rows| **rows > 1).count() > 8;
    for (x, rows) in rows.into_iter().enumerate().filter(|(_, rows)| *rows > 0) {
        match rows {
            _ if is_crowd => put(buffer, area, (x, y), words::EIGHTHS[(8 * rows).div_ceil(most)], theme::FED),
            1 => put(buffer, area, (x, y), "•", theme::FED),
            _ => put(buffer, area, (x, y), &rows.to_string(), theme::FED),
        }
    }
}
