//! `plot`: lines in Braille dots, histograms and bars in eighths of a cell.
//!
//! A line is named at its own end, so that it can be told from another without colour.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{Canvas, Line as Stroke, Points};

use super::explanation::heading;
use super::terminal::{cells, lines_of, put};
use super::{text, theme};
use crate::base::words;
use crate::insight::{Axis, Bars, Histogram, Lines, Spot};
use crate::table::Type;

const SHAPES: [&str; 8] = ["•", "×", "+", "o", "▪", "*", "▴", "▫"];
const RIGHTWARDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// Marks a window that the data ends in.
const PARTIAL: &str = "○";
/// The heading, the axis and its labels.
const OTHER_LINES: usize = 3;

pub(super) fn canvas(width: usize, height: usize) -> (Buffer, Rect) {
    let area = Rect::new(0, 0, cells(width), cells(height));
    (Buffer::empty(area), area)
}

/// Writes on line `y` as many round labels as fit in `length` cells, and gives their columns.
pub(super) fn labels_along(
    buffer: &mut Buffer,
    area: Rect,
    axis: &Axis,
    y: usize,
    length: usize,
    column: &dyn Fn(f64) -> usize,
) -> Vec<usize> {
    let placed = |most: usize| {
        let place = |(place, label): (f64, String)| {
            let start = column(place)
                .saturating_sub(label.len() / 2)
                .min(usize::from(area.width).saturating_sub(label.len()));
            (column(place), start, label)
        };
        axis.ticks(most).into_iter().map(place).collect::<Vec<_>>()
    };
    let roomy = |labels: &Vec<(usize, usize, String)>| {
        labels.windows(2).all(|pair| pair[0].1 + pair[0].2.len() + 2 <= pair[1].1)
    };
    let labels = (1..=(length / 7).max(1)).rev().map(placed).find(roomy).unwrap_or_default();
    labels.iter().for_each(|(_, start, label)| put(buffer, area, (*start, y), label, theme::FAINT));
    labels.into_iter().map(|(x, ..)| x).collect()
}

/// Two labelled axes, and the room between them.
struct Axes {
    buffer: Buffer,
    area: Rect,
    left: usize,
    height: usize,
}

impl Axes {
    /// Draws the upright axis. `line` gives the line, from the top, of a share of it.
    fn new(y: &Axis, (width, height): (usize, usize), line: impl Fn(f64, usize) -> usize) -> Self {
        let height = height.saturating_sub(OTHER_LINES).max(2);
        let ticks =
            (height / 2..=height).map(|most| y.ticks(most)).find(|ticks| ticks.len() > 1).unwrap_or_default();
        let left = ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0) + 2;
        let (mut buffer, area) = canvas(width, height + 2);
        (0..height).for_each(|y| put(&mut buffer, area, (left - 1, y), "│", theme::FAINT));
        for (place, label) in ticks {
            let at = line(y.share(place), height);
            put(&mut buffer, area, (0, at), &format!("{label:>0$} ┤", left - 2), theme::FAINT);
        }
        Self { buffer, area, left, height }
    }

    /// Draws the level axis, `length` cells long. `column` gives the cell of a share of it.
    fn finish(mut self, x: &Axis, length: usize, column: impl Fn(f64) -> usize) -> Vec<Line<'static>> {
        let Self { area, left, height, .. } = self;
        put(&mut self.buffer, area, (left - 1, height), &format!("└{}", "─".repeat(length)), theme::FAINT);
        for x in labels_along(&mut self.buffer, area, x, height + 1, length, &|place| {
            left + column(x.share(place))
        }) {
            put(&mut self.buffer, area, (x, height), "┬", theme::FAINT);
        }
        lines_of(&self.buffer)
    }
}

/// The cell that holds a share of `length` cells of `dots` dots each, as the canvas rounds it.
fn dot_cell(share: f64, length: usize, dots: usize) -> usize {
    (share * (length * dots - 1) as f64).round() as usize / dots
}

pub fn lines(plot: &Lines, size: (usize, usize), cursor: Option<Spot>) -> Vec<Line<'static>> {
    let line = |share: f64, height: usize| dot_cell(1.0 - share, height, 4);
    let mut axes = Axes::new(&plot.y, size, line);
    // A few dots are too faint to see, and need a shape to be told apart.
    let has_shapes = !plot.is_joined
        && plot.series.iter().map(|series| series.points().count()).sum::<usize>() <= size.0 * size.1 / 4;
    let shape =
        |index: usize| if has_shapes { format!("{} ", SHAPES[index % SHAPES.len()]) } else { String::new() };
    let names = plot
        .series
        .iter()
        .enumerate()
        .map(|(index, series)| shape(index) + &text::clip(&series.name, size.0 / 5));
    let names = Vec::from_iter(names);
    let legend =
        if names.len() > 1 { names.iter().map(|name| text::width(name) + 1).max().unwrap_or(0) } else { 0 };
    let length = size.0.saturating_sub(axes.left + legend).max(1);
    let color = |index: usize| theme::SERIES[index % theme::SERIES.len()];
    let strokes =
        Canvas::default().marker(Marker::Braille).x_bounds([0.0, 1.0]).y_bounds([0.0, 1.0]).paint(|canvas| {
            for (index, series) in plot.series.iter().enumerate() {
                for piece in &series.pieces {
                    let points = piece.iter().map(|(x, y)| (plot.x.share(*x), plot.y.share(*y)));
                    if !plot.is_joined {
                        canvas.draw(&Points { coords: &Vec::from_iter(points), color: color(index) });
                        continue;
                    }
                    for (from, to) in points.clone().take(1).chain(points.clone()).zip(points) {
                        canvas.draw(&Stroke::new(from.0, from.1, to.0, to.1, color(index)));
                    }
                }
            }
        });
    let inside = Rect::new(cells(axes.left), 0, cells(length), cells(axes.height)).intersection(axes.area);
    if !inside.is_empty() {
        strokes.render(inside, &mut axes.buffer);
    }
    let cell_of = |(x, y): (f64, f64), axes: &Axes| {
        (axes.left + dot_cell(plot.x.share(x), length, 2), line(plot.y.share(y), axes.height))
    };
    if has_shapes {
        for (index, series) in plot.series.iter().enumerate() {
            for cell in Vec::from_iter(series.points().map(|point| cell_of(point, &axes))) {
                put(
                    &mut axes.buffer,
                    axes.area,
                    cell,
                    SHAPES[index % SHAPES.len()],
                    Style::new().fg(color(index)),
                );
            }
        }
    }
    let mut free = vec![legend > 0; axes.height];
    for (index, (series, name)) in plot.series.iter().zip(&names).enumerate() {
        for point in series.points().filter(|point| plot.partial_from.is_some_and(|from| point.0 >= from)) {
            let cell = cell_of(point, &axes);
            put(&mut axes.buffer, axes.area, cell, PARTIAL, Style::new().fg(color(index)));
        }
        let end = line(plot.y.share(series.points().next_back().map_or(0.0, |point| point.1)), axes.height);
        let end = if plot.is_joined { end } else { index };
        if let Some(y) = (0..axes.height).filter(|y| free[*y]).min_by_key(|y| y.abs_diff(end)) {
            free[y] = false;
            put(
                &mut axes.buffer,
                axes.area,
                (axes.left + length + 1, y),
                name,
                Style::new().fg(color(index)).bold(),
            );
        }
    }
    if let Some(Spot::Point(series, point)) = cursor {
        let (x, y) = cell_of(point, &axes);
        for y in 0..axes.height {
            let is_blank = axes
                .buffer
                .cell((cells(x), cells(y)))
                .is_some_and(|cell| cell.symbol().trim_matches([' ', '\u{2800}']).is_empty());
            put(&mut axes.buffer, axes.area, (x, y), if is_blank { "│" } else { "" }, theme::FAINT);
        }
        put(&mut axes.buffer, axes.area, (x, y), "◆", Style::new().fg(color(series)).bold().reversed());
    }

    let partial = plot.partial_from.map(|_| format!("{PARTIAL} partly covered"));
    let detail: Vec<String> =
        partial.into_iter().chain([plot.period.clone()]).filter(|part| !part.is_empty()).collect();
    [
        vec![heading(&plot.title, &detail.join(" · "), size.0)],
        axes.finish(&plot.x, length, |share| dot_cell(share, length, 2)),
    ]
    .concat()
}

pub fn histogram(plot: &Histogram, size: (usize, usize), cursor: Option<usize>) -> Vec<Line<'static>> {
    // Bins narrower than a cell are added together.
    let together = plot.counts.len().div_ceil(size.0.saturating_sub(12).max(1));
    let counts: Vec<i64> = plot.counts.chunks(together).map(|bins| bins.iter().sum()).collect();
    let y = Axis { ty: Type::Int, low: 0.0, high: counts.iter().copied().fold(1, i64::max) as f64 };
    let mut axes = Axes::new(&y, size, |share, height| {
        height - ((share * height as f64).ceil() as usize).clamp(1, height)
    });
    let width = (size.0.saturating_sub(axes.left + 2) / counts.len()).clamp(1, 8);
    for (bin, count) in counts.iter().enumerate() {
        let is_chosen = cursor.is_some_and(|own| own / together == bin);
        // Rounding up keeps a lone outlier in sight.
        let eighths = (y.share(*count as f64) * (8 * axes.height) as f64).ceil() as usize;
        for level in 0..eighths.div_ceil(8) {
            let block = words::EIGHTHS[(eighths - 8 * level).min(8)].repeat(if width > 2 {
                width - 1
            } else {
                width
            });
            put(
                &mut axes.buffer,
                axes.area,
                (axes.left + bin * width, axes.height - 1 - level),
                &block,
                if is_chosen { theme::FED } else { theme::ACCENT },
            );
        }
        if is_chosen {
            let above = (axes.height - 1).saturating_sub(eighths.div_ceil(8));
            put(
                &mut axes.buffer,
                axes.area,
                (axes.left + bin * width + (width - 1) / 2, above),
                "▼",
                theme::FED,
            );
        }
    }
    let length = (plot.counts.len() * width) as f64 / together as f64;
    let detail = if together > 1 { format!("{together} bins to a bar") } else { String::new() };
    let chart = axes.finish(&plot.x, counts.len() * width + 1, |share| (share * length + 1e-6) as usize);
    [vec![heading(&plot.title, &detail, size.0)], chart].concat()
}

pub fn bars(plot: &Bars, room: usize, cursor: Option<usize>) -> Vec<Line<'static>> {
    let labels: Vec<String> = plot.bars.iter().map(|(label, ..)| text::clip(label, room / 3)).collect();
    let indent = labels.iter().map(|label| text::width(label)).max().unwrap_or(0) + 2;
    let whole = |value: &str| value.find('.').unwrap_or(value.len());
    let before = plot.bars.iter().map(|(_, value, _)| whole(value)).max().unwrap_or(0);
    let after = plot.bars.iter().map(|(_, value, _)| value.len() - whole(value)).max().unwrap_or(0);
    let length = room.saturating_sub(indent + before + after + 3).max(1) as f64;
    let (low, high) =
        plot.bars.iter().fold((0f64, 0f64), |(low, high), bar| (low.min(bar.2), high.max(bar.2)));
    let cells_of = |size: f64| share_of_range(size, [low, high]) * length;
    let zero = cells_of(low).ceil() as usize;
    let mut lines = vec![heading(&plot.title, "", room)];
    for (place, (label, (_, value, size))) in labels.iter().zip(&plot.bars).enumerate() {
        let value = format!("{}{value}", " ".repeat(before - whole(value)));
        let (left, right) = match *size < 0.0 {
            true => (cells_of(*size).ceil() as usize, 0),
            false => (0, (cells_of(*size) * 8.0).ceil() as usize),
        };
        lines.push(Line::from(vec![
            Span::styled(
                text::padded(label, indent - 2),
                if cursor == Some(place) { theme::CURSOR } else { theme::PLAIN },
            ),
            Span::raw(format!("  {}", text::padded(&value, before + after + 1 + zero - left))),
            Span::styled("█".repeat(left), theme::REMOVED),
            Span::styled("│", theme::FAINT),
            Span::styled(rightwards(right), if cursor == Some(place) { theme::FED } else { theme::ACCENT }),
        ]));
    }
    let more = plot.table.rows() - plot.bars.len();
    lines.extend(
        (more > 0).then(|| Line::styled(format!("and {} more", words::grouped(more as u128)), theme::FAINT)),
    );
    lines
}

/// Halves are compared, since the range itself may be too long for a float.
pub(super) fn share_of_range(size: f64, [low, high]: [f64; 2]) -> f64 {
    if size == 0.0 { 0.0 } else { size.abs() / 2.0 / (high / 2.0 - low / 2.0) }
}

/// A bar that is this many eighths of a cell long.
pub(super) fn rightwards(eighths: usize) -> String {
    "█".repeat(eighths / 8) + RIGHTWARDS[eighths % 8]
}
