//! How each insight looks, the same in the scrollback and on the full screen.

use ratatui::text::Line;

use super::listing::Listing;
use super::{chart, explanation, heat, timeline};
use crate::insight::{Insight, Spot};

/// The picture, or the prose above the grid, for a width and a height.
pub fn lines(insight: &Insight, size: (usize, usize)) -> Vec<Line<'static>> {
    with_cursor(insight, size, None)
}

pub fn with_cursor(insight: &Insight, size: (usize, usize), cursor: Option<Spot>) -> Vec<Line<'static>> {
    let bar = if let Some(Spot::Bar(bar)) = cursor { Some(bar) } else { None };
    match insight {
        Insight::Explanation(found) => explanation::explanation_lines(found, size.0),
        Insight::Comparison(found) => explanation::comparison_lines(found, size.0),
        Insight::Timeline(found) => timeline::lines(found, size.0),
        Insight::Lines(plot) => chart::lines(plot, size, cursor),
        Insight::Histogram(plot) => chart::histogram(plot, size, bar),
        Insight::Bars(plot) => chart::bars(plot, size.0, bar),
        Insight::Heat(plot) => heat::lines(plot, size, cursor),
    }
}

/// The grid under the prose, and the row in it to look at first.
pub fn listing(insight: &Insight) -> Option<(Listing, usize)> {
    match insight {
        Insight::Explanation(found) => Some((explanation::sources(found), found.focus)),
        Insight::Comparison(found) => {
            Some((explanation::side_by_side(found), found.first_difference().unwrap_or(0)))
        }
        _ => None,
    }
}
