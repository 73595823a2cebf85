//! The line that says how a followed source is doing.

use ratatui::text::{Line, Span};

use super::state::{Explorer, Message};
use crate::base::time::NANOS_PER_SECOND;
use crate::base::words;
use crate::ui::render::{text, theme};

impl Explorer {
    /// Takes in what the source has to say. Gives whether the screen must be drawn again.
    pub fn tick(&mut self) -> bool {
        let notes = self.present.live.iter().flat_map(|live| live.take_notes());
        let (known, line) =
            (self.messages.len(), self.status_lines(1000).iter().map(Line::to_string).collect());
        self.messages.extend(notes.map(Message::Note));
        let has_news = self.messages.len() > known;
        self.messages.drain(..self.messages.len().saturating_sub(3) * usize::from(has_news));
        std::mem::replace(&mut self.watch.line, line) != self.watch.line || has_news
    }

    /// How the source is doing, under anything that is wrong with a step.
    pub(super) fn status_lines(&self, room: usize) -> Vec<Line<'static>> {
        let Some(live) = &self.present.live else { return Vec::new() };
        let status = live.status();
        let unseen = self.watch.shown.map_or(0, |(_, rows)| status.rows.saturating_sub(rows));
        let (sign, style) = match () {
            _ if self.over().is_none() => ("‖ pinned".to_owned(), theme::CHANGED),
            _ if status.has_ended => ("■ ended".into(), theme::FAINT),
            _ if status.has_backlog => ("● catching up".into(), theme::ACCENT),
            _ => (format!("● {}", live.about), theme::ACCENT),
        };
        let rate = if status.rate < 9.95 {
            format!("{:.1}", status.rate)
        } else {
            words::grouped(status.rate.round() as u128)
        };
        let parts = [
            self.watch.is_pinned.then(|| "G resumes".to_owned()),
            (self.over().is_none() && unseen > 0).then(|| words::count(unseen, "new row")),
            (!status.has_ended && !status.has_backlog).then(|| format!("{rate} rows/s")),
            (status.has_ended || status.has_backlog)
                .then(|| format!("{} read", words::count(status.rows, "row"))),
            (!status.has_ended).then(|| {
                status.age.map_or("no row yet".into(), |age| format!("last row {} ago", roughly(age)))
            }),
        ];
        let rest = String::from_iter(
            parts.iter().flatten().chain(&self.watch.remarks).map(|part| format!(" · {part}")),
        );
        let rest = text::clip(&rest, room.saturating_sub(text::width(&sign)));
        let troubles = self
            .watch
            .troubles
            .iter()
            .take(1)
            .map(|trouble| Line::styled(text::clip(trouble, room), theme::NOTE));
        troubles
            .chain([Line::from(vec![Span::styled(sign, style), Span::styled(rest, theme::FAINT)])])
            .collect()
    }
}

fn roughly(nanos: i128) -> String {
    let seconds = nanos / NANOS_PER_SECOND;
    let (length, unit) = [(86_400, "d"), (3600, "h"), (60, "m")]
        .into_iter()
        .find(|(length, _)| seconds >= 2 * length)
        .unwrap_or((1, "s"));
    format!("{}{unit}", seconds / length)
}
