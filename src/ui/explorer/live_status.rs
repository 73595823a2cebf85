//! The line that says how a followed source is doing.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};

use super::state::{Explorer, Message};
use crate::base::time::NANOS_PER_SECOND;
use crate::base::words;
use crate::ui::render::{text, theme};

/// The rate and the age change all the time, and are worth a redraw only this often.
const STATUS_PERIOD: Duration = Duration::from_millis(500);
const MOST_MESSAGES: usize = 3;

impl Explorer {
    /// Takes in what the source has to say. Gives whether the screen must be drawn again.
    pub fn tick(&mut self) -> bool {
        let Some(live) = &self.present.live else { return false };
        let notes = live.take_notes();
        if !notes.is_empty() {
            self.messages.extend(notes.into_iter().map(Message::Note));
            self.messages.drain(..self.messages.len().saturating_sub(MOST_MESSAGES));
            return true;
        }
        if self.following.status.as_ref().is_some_and(|(_, then)| then.elapsed() < STATUS_PERIOD) {
            return false;
        }
        let status: String = self.status_lines(self.seen.width).iter().map(Line::to_string).collect();
        let earlier = self.following.status.replace((status.clone(), Instant::now()));
        earlier.is_none_or(|(earlier, _)| earlier != status)
    }

    /// How the source is doing, under anything that is wrong with a step.
    pub(super) fn status_lines(&self, room: usize) -> Vec<Line<'static>> {
        let Some(live) = &self.present.live else { return Vec::new() };
        let status = live.status();
        let unseen = self.following.shown.map_or(0, |(_, rows)| status.rows.saturating_sub(rows));
        let is_still = self.refreshable().is_none();
        let (sign, style) = if is_still {
            ("‖ pinned".to_owned(), theme::CHANGED)
        } else if status.has_ended {
            ("■ ended".into(), theme::FAINT)
        } else if status.has_backlog {
            ("● catching up".into(), theme::ACCENT)
        } else {
            (format!("● {}", live.about), theme::ACCENT)
        };
        let rate = if status.rate < 9.95 {
            format!("{:.1}", status.rate)
        } else {
            words::grouped(status.rate.round() as u128)
        };
        let parts = [
            self.following.is_pinned.then(|| "G resumes".to_owned()),
            (is_still && unseen > 0).then(|| words::count(unseen, "new row")),
            (!status.has_ended && !status.has_backlog).then(|| format!("{rate} rows/s")),
            (status.has_ended || status.has_backlog)
                .then(|| format!("{} read", words::count(status.rows, "row"))),
            (!status.has_ended).then(|| {
                status.age.map_or("no row yet".into(), |age| format!("last row {} ago", roughly(age)))
            }),
        ];
        let rest = String::from_iter(
            parts.iter().flatten().chain(&self.following.remarks).map(|part| format!(" · {part}")),
        );
        let rest = text::clip(&rest, room.saturating_sub(text::width(&sign)));
        let troubles = self
            .following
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
