//! A plot on the full screen: its cursor and its zoom.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::content::Content;
use super::tasks::Answer;
use crate::base::error::Result;
use crate::base::job::Job;
use crate::insight::{self, Axis, Insight, Lines, Point, Spot, Zoom};
use crate::lang::Plot;
use crate::ui::render::{text, theme};
use crate::workspace::Workspace;

/// The peaks that `n` goes through.
const PEAKS: usize = 30;

pub struct PlotView {
    pub insight: Arc<Insight>,
    pub cursor: Option<Spot>,
    pub(super) content: Arc<Content>,
    pub(super) plot: Plot,
    /// The command that draws it.
    pub(super) command: String,
    /// The whole of the level axis, if it has one.
    whole: Option<[f64; 2]>,
    /// The zoom that the keys ask for, and the one that is drawn.
    pub(super) wanted: Zoom,
    drawn: Zoom,
    /// How many places the cursor has from side to side.
    pub(super) columns: usize,
}

fn level_axis(insight: &Insight) -> Option<&Axis> {
    match insight {
        Insight::Lines(plot) => Some(&plot.x),
        Insight::Histogram(plot) => Some(&plot.x),
        _ => None,
    }
}

/// Every point with its series, and with how far it stands out from that series' middle value.
fn points(plot: &Lines) -> Vec<(usize, Point, f64)> {
    let mut all = Vec::new();
    for (index, series) in plot.series.iter().enumerate() {
        let mut heights = Vec::from_iter(series.points().map(|point| point.1));
        let middle = heights.len() / 2;
        let middle =
            if heights.is_empty() { 0.0 } else { *heights.select_nth_unstable_by(middle, f64::total_cmp).1 };
        // A trough must be twice as far out as a peak to come first.
        all.extend(
            series.points().map(|point| (index, point, (point.1 - middle).max(0.5 * (middle - point.1)))),
        );
    }
    all
}

fn least<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    items.map(|item| (key(&item), item)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

impl PlotView {
    pub fn new(insight: Insight, content: Arc<Content>, plot: Plot, command: String, width: usize) -> Self {
        let whole = level_axis(&insight).map(|axis| [axis.low, axis.high]);
        let mut view = Self {
            insight: Arc::new(insight),
            cursor: None,
            content,
            plot,
            command,
            whole,
            wanted: None,
            drawn: None,
            columns: 0,
        };
        view.fit(width);
        view.cursor = view.peaks().first().copied();
        view
    }

    /// The upright axis takes some of the screen's width.
    pub(super) fn fit(&mut self, width: usize) {
        self.columns = width.saturating_sub(10).max(2);
    }

    pub fn can_zoom(&self) -> bool {
        self.whole.is_some()
    }

    /// The spots that stand out, the foremost first.
    pub(super) fn peaks(&self) -> Vec<Spot> {
        let mut all: Vec<(Spot, f64)> = match &*self.insight {
            Insight::Lines(plot) => points(plot)
                .into_iter()
                .map(|(series, point, out)| (Spot::Point(series, point), out))
                .collect(),
            Insight::Histogram(plot) => {
                plot.counts.iter().enumerate().map(|(bin, count)| (Spot::Bar(bin), *count as f64)).collect()
            }
            Insight::Bars(plot) => {
                plot.bars.iter().enumerate().map(|(bar, (.., size))| (Spot::Bar(bar), size.abs())).collect()
            }
            Insight::Heat(plot) => {
                let cell = |(at, cell): (usize, &Option<(f64, String)>)| {
                    Some((Spot::Cell(at % plot.x.labels.len(), at / plot.x.labels.len()), cell.as_ref()?.0))
                };
                plot.cells.iter().enumerate().filter_map(cell).collect()
            }
            _ => Vec::new(),
        };
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        // The sides of a peak are not peaks of their own.
        let is_beside = |a: &Spot, b: &Spot| match (a, b) {
            (Spot::Point(_, a), Spot::Point(_, b)) => self.column_of(a.0).abs_diff(self.column_of(b.0)) <= 1,
            _ => false,
        };
        let mut peaks: Vec<Spot> = Vec::new();
        for (spot, _) in all {
            if peaks.len() < PEAKS && !peaks.iter().any(|peak| is_beside(peak, &spot)) {
                peaks.push(spot);
            }
        }
        peaks
    }

    fn column_of(&self, x: f64) -> isize {
        level_axis(&self.insight)
            .map_or(0, |axis| (axis.share(x) * (self.columns - 1) as f64).round() as isize)
    }

    /// Where the cursor is along the level axis.
    fn place(&self) -> Option<f64> {
        match (&*self.insight, self.cursor?) {
            (Insight::Histogram(plot), Spot::Bar(bin)) => {
                Some(plot.x.low + (plot.x.high - plot.x.low) * (bin as f64 + 0.5) / plot.counts.len() as f64)
            }
            (_, Spot::Point(_, (x, _))) => Some(x),
            _ => None,
        }
    }

    /// The spot one step across or down from the cursor, or as far as it goes.
    pub(super) fn step(&self, is_across: bool, forwards: bool, far: bool) -> Option<Spot> {
        let moved = |at: usize, count: usize| match (forwards, far) {
            (true, true) => count.checked_sub(1),
            (true, false) => Some(at + 1).filter(|next| *next < count),
            (false, true) => Some(0),
            (false, false) => at.checked_sub(1),
        };
        match (&*self.insight, self.cursor?) {
            (Insight::Lines(plot), Spot::Point(series, point)) if is_across => {
                self.point_beside(plot, (series, point), forwards, far)
            }
            (Insight::Lines(plot), Spot::Point(series, point)) => {
                self.point_above(plot, (series, point), !forwards)
            }
            (Insight::Histogram(plot), Spot::Bar(bin)) if is_across => {
                moved(bin, plot.counts.len()).map(Spot::Bar)
            }
            (Insight::Bars(plot), Spot::Bar(bar)) => moved(bar, plot.bars.len()).map(Spot::Bar),
            (Insight::Heat(plot), Spot::Cell(x, y)) if is_across => {
                moved(x, plot.x.labels.len()).map(|x| Spot::Cell(x, y))
            }
            (Insight::Heat(plot), Spot::Cell(x, y)) => {
                moved(y, plot.y.labels.len()).map(|y| Spot::Cell(x, y))
            }
            _ => None,
        }
    }

    /// In the next column that has any: the line's most outstanding point, or the nearest of a scatter plot's.
    fn point_beside(
        &self,
        plot: &Lines,
        (own, (x, y)): (usize, Point),
        right: bool,
        far: bool,
    ) -> Option<Spot> {
        let (here, side) = (self.column_of(x), if right { 1 } else { -1 });
        let ahead = |point: &Point| (self.column_of(point.0) - here) * side;
        let mut all = points(plot);
        all.retain(|(series, point, _)| ahead(point) > 0 && (*series == own || !plot.is_joined));
        let distances = all.iter().map(|(_, point, _)| ahead(point));
        let distance = if far { distances.max() } else { distances.min() }?;
        let there = all.into_iter().filter(|(_, point, _)| ahead(point) == distance);
        least(there, |(_, point, out)| if plot.is_joined { -out } else { (point.1 - y).abs() })
            .map(|(series, point, _)| Spot::Point(series, point))
    }

    /// The next point up or down in the cursor's column, on another line or well apart on this one.
    fn point_above(&self, plot: &Lines, (own, (x, y)): (usize, Point), up: bool) -> Option<Spot> {
        let side = if up { 1.0 } else { -1.0 };
        let rise = |point: &Point| (plot.y.share(point.1) - plot.y.share(y)) * side;
        let apart =
            |point: &Point| self.column_of(point.0).abs_diff(self.column_of(x)) as f64 / self.columns as f64;
        let is_next = |(series, point, _): &(usize, Point, f64)| match *series == own {
            true => rise(point) > 0.04 && (!plot.is_joined || apart(point) == 0.0),
            false => rise(point) > 0.0 || rise(point) == 0.0 && (*series > own) != up,
        };
        let all = points(plot);
        let nearest = |series: usize| {
            least(all.iter().filter(|own| own.0 == series), |own| apart(&own.1))
                .map_or(0.0, |own| apart(&own.1))
        };
        let nearest = Vec::from_iter((0..plot.series.len()).map(nearest));
        let beside = all
            .iter()
            .copied()
            .filter(is_next)
            .filter(|(series, point, _)| !plot.is_joined || apart(point) == nearest[*series]);
        least(beside, |(_, point, _)| rise(point) + 2.0 * apart(point))
            .map(|(series, point, _)| Spot::Point(series, point))
    }

    /// Scales the range about the cursor, and then moves it by a share of its length.
    pub(super) fn change_range(&mut self, scale: f64, shift: f64) {
        let (Some([first, last]), Some(axis)) = (self.whole, level_axis(&self.insight)) else { return };
        let [low, high] = self.wanted.unwrap_or([first, last]);
        let finest = (4.0 * axis.step(0.0)).max(low.abs().max(high.abs()) * 1e-12);
        let length = ((high - low) * scale).max(finest);
        let middle = self
            .place()
            .filter(|place| scale != 1.0 && (low..=high).contains(place))
            .unwrap_or(low / 2.0 + high / 2.0);
        let start = (middle - length / 2.0 + shift * length).min(last - length).max(first);
        self.wanted = (length < last - first).then_some([start, start + length]);
    }

    /// The zoom to draw, if it is not drawn yet.
    pub fn undrawn(&self) -> Option<Zoom> {
        (self.wanted != self.drawn).then_some(self.wanted)
    }

    /// Draws it again, on the other thread.
    pub fn drawing(&self, zoom: Zoom) -> impl Fn(&mut Workspace, &Job) -> Result<Answer> + Send + use<> {
        let (content, plot) = (self.content.clone(), self.plot.clone());
        move |workspace, job| {
            let context = workspace.context(job).muted();
            insight::plot(&plot, zoom, content.table(), &content.lineage, &context)
                .map(|plot| Answer::Insight(Box::new(plot)))
        }
    }

    /// Takes the picture for a zoom, or else goes back to the last one. The cursor stays as near its place as it can.
    pub fn redrawn(&mut self, zoom: Zoom, insight: Option<Insight>) {
        let Some(insight) = insight else { return self.wanted = self.drawn };
        let (place, old) = (self.place(), self.cursor);
        let name = match (&*self.insight, old) {
            (Insight::Lines(plot), Some(Spot::Point(series, _))) => Some(plot.series[series].name.clone()),
            _ => None,
        };
        (self.insight, self.drawn) = (Arc::new(insight), zoom);
        self.cursor = match (&*self.insight, old, place) {
            (Insight::Lines(plot), Some(Spot::Point(_, (x, y))), _) => {
                let distance = |(series, point, _): &(usize, Point, f64)| {
                    let other = if Some(&plot.series[*series].name) == name.as_ref() { 0.0 } else { 1e9 };
                    other
                        + (plot.x.share(point.0) - plot.x.share(x)).abs()
                        + (plot.y.share(point.1) - plot.y.share(y)).abs() / 100.0
                };
                least(points(plot).into_iter(), distance).map(|(series, point, _)| Spot::Point(series, point))
            }
            (Insight::Histogram(plot), _, Some(place)) => Some(Spot::Bar(
                ((plot.x.share(place) * plot.counts.len() as f64) as usize).min(plot.counts.len() - 1),
            )),
            _ => self.peaks().first().copied(),
        };
    }

    /// The values under the cursor.
    pub fn readout(&self, room: usize) -> Line<'static> {
        let Some(cursor) = self.cursor else { return Line::styled("no points here", theme::FAINT) };
        let mut line = Line::default();
        for (index, (name, value)) in self.insight.values_at(cursor).into_iter().enumerate() {
            let style = if index == 1 { theme::FED } else { theme::STRONG };
            let (name, value) = (text::clip(&name, room / 4), text::clip(&value, room / 2));
            line.extend([
                Span::styled(format!("{name} "), theme::FAINT),
                Span::styled(value, style),
                Span::raw("   "),
            ]);
        }
        line
    }
}
