//! What lies over the grid and scrolls as text: the keys, a whole cell, a printed answer, a picture.

use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::keys::{self, Binding, GROUPS, Group, ON_A_PLOT};
use super::plot_view::PlotView;
use crate::insight::{Insight, Timeline};
use crate::ui::render::{figure, text, theme};

pub enum Subject {
    /// With the page that they were opened from.
    Keys(Option<Box<Page>>),
    Text {
        title: String,
        text: String,
    },
    Picture(Box<Insight>),
    Plot(Box<PlotView>),
}

pub struct Page {
    pub subject: Subject,
    pub top: usize,
    /// The lines, and the size that they were made for.
    laid_out: Option<((usize, usize), Vec<Line<'static>>)>,
}

impl Page {
    pub fn new(subject: Subject) -> Self {
        Self::scrolled(subject, 0)
    }

    pub fn scrolled(subject: Subject, top: usize) -> Self {
        Self { subject, top, laid_out: None }
    }

    pub fn timeline(&self) -> Option<&Timeline> {
        let Subject::Picture(insight) = &self.subject else { return None };
        if let Insight::Timeline(timeline) = &**insight { Some(timeline) } else { None }
    }

    /// The lines in sight, and how many lie below them.
    pub fn viewport(&mut self, size: (usize, usize)) -> (Vec<Line<'static>>, usize) {
        let is_plot = matches!(self.subject, Subject::Plot(_));
        self.laid_out.take_if(|(old, _)| *old != size || is_plot);
        let (_, lines) = self.laid_out.get_or_insert_with(|| (size, self.subject.lines(size)));
        let has_cursor =
            |line: &Line| line.iter().any(|span| span.style.add_modifier.contains(Modifier::REVERSED));
        if let Some(line) = lines.iter().position(has_cursor).filter(|_| is_plot) {
            self.top = self.top.min(line.saturating_sub(2)).max((line + 1).saturating_sub(size.1));
        }
        self.top = self.top.min(lines.len().saturating_sub(size.1));
        (
            lines.iter().skip(self.top).take(size.1).cloned().collect(),
            lines.len().saturating_sub(self.top + size.1),
        )
    }
}

impl Subject {
    fn lines(&self, size: (usize, usize)) -> Vec<Line<'static>> {
        match self {
            Self::Keys(under) if under.as_ref().is_some_and(|page| matches!(page.subject, Self::Plot(_))) => {
                key_lines(&[ON_A_PLOT, GROUPS[GROUPS.len() - 1]], size.0)
            }
            Self::Keys(_) => key_lines(&GROUPS, size.0),
            Self::Text { title, text } => {
                let title = Line::styled(text::clip(title, size.0), theme::FOCUS);
                [title].into_iter().chain(text::wrap(text, size.0).into_iter().map(Line::raw)).collect()
            }
            Self::Picture(insight) => figure::lines(insight, size),
            Self::Plot(view) => figure::with_cursor(&view.insight, size, view.cursor),
        }
    }
}

/// The groups of keys, in two columns where they fit, and with every key where there is room.
fn key_lines(groups: &[Group], room: usize) -> Vec<Line<'static>> {
    let keys = |binding: &Binding| match room >= 110 {
        true => binding.keys.iter().map(|(keys, _)| *keys).collect::<Vec<_>>().join(", "),
        false => keys::usual(binding.keys.iter().map(|(_, action)| *action)),
    };
    let column = |groups: &[Group]| {
        let bindings = groups.iter().flat_map(|(_, bindings)| *bindings);
        let indent = bindings.map(|binding| text::width(&keys(binding)) + 2).max().unwrap_or(0);
        let mut lines = Vec::new();
        for (title, bindings) in groups {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.push(Line::from(Span::styled(*title, theme::STRONG)));
            lines.extend(bindings.iter().map(|binding| {
                Line::from(vec![
                    Span::styled(text::padded(&keys(binding), indent), theme::FOCUS),
                    Span::raw(binding.help),
                ])
            }));
        }
        lines
    };
    let (first, second) = groups.split_at(groups.len() / 2);
    let (mut left, right) = (column(first), column(second));
    let widest = |lines: &[Line]| lines.iter().map(Line::width).max().unwrap_or(0);
    let indent = widest(&left) + (room / 18).min(8);
    if indent + widest(&right) > room {
        return column(groups);
    }
    left.resize(left.len().max(right.len()), Line::default());
    for (line, beside) in left.iter_mut().zip(right) {
        line.push_span(" ".repeat(indent - line.width()));
        line.extend(beside);
    }
    left
}
