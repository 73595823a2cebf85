//! The top line, which says where you are, and the bottom line, which says what you can do.

use ratatui::text::{Line, Span};

use super::content::Kind;
use super::keys::{self, Action};
use super::prompt::{Asking, Prompt};
use super::state::{Asked, Explorer, Trial};
use crate::base::time::{NANOS_PER_SECOND, Precision};
use crate::base::words;
use crate::lang::{self, Knob};
use crate::plan::Step;
use crate::table::{Scalar, Type};
use crate::ui::render::{text, theme};

impl Explorer {
    /// The table, the steps that made it and the sheets over it; and the cursor's place.
    pub(super) fn title(&self, room: usize) -> (Line<'static>, Line<'static>) {
        let base = &self.sheets[0].content;
        let (name, number) =
            self.present.version.as_ref().map_or(("windrow", 0), |(name, number)| (name, *number));
        let name = text::clip(name, room / 4);
        let is_preview = !std::sync::Arc::ptr_eq(base, &self.present.content);
        let (badge, mut trail) = match &base.kind {
            Kind::Version(changes) => {
                (format!("{name}@{}", changes.moment.number), vec![changes.moment.text.as_str()])
            }
            _ => {
                let badge = if is_preview || number == 0 { name } else { format!("{name}[{number}]") };
                (badge, base.lineage.iter().map(|stage| stage.text.as_str()).collect())
            }
        };
        // An earlier step that is being turned is the one to read.
        if let Some(Trial::Knobs(place, _)) = &self.trial {
            trail.truncate(place + 1);
        }
        // A trace has its own way back, and that matters more than the steps.
        let is_tracing = self.sheets[1..].iter().any(|sheet| sheet.content.explanation().is_some());
        if is_tracing {
            trail.clear();
        }
        trail.extend(self.sheets[1..].iter().map(|sheet| sheet.content.title.as_str()));
        let mut left = Line::from(Span::styled(badge, theme::FOCUS));
        if is_preview && matches!(base.kind, Kind::Table) {
            let label = match self.trial {
                Some(Trial::Step(place)) => format!(" after step {} ", place + 1),
                _ => " preview ".into(),
            };
            left.extend([Span::raw(" "), Span::styled(label, theme::CHANGED.reversed())]);
        }
        if self.waiting.is_some() {
            left.extend([Span::raw(" "), Span::styled(" still loading ", theme::CHANGED.reversed())]);
        }
        let right = self.whereabouts();
        let right = if right.width() <= room / 2 { right } else { Line::default() };
        let Some(last) = trail.pop() else { return (left, right) };
        let mut spare = room.saturating_sub(left.width() + right.width() + 4);
        let last = text::clip(last, spare);
        spare -= text::width(&last);
        // Earlier steps are shown by their verbs and cells by their columns, the latest first while there is room.
        let mut earlier = String::new();
        for (index, step) in trail.iter().enumerate().rev() {
            let word = match step.split_once(" of ").filter(|_| is_tracing) {
                Some((_, column)) => column.split(" · ").next(),
                None => step.split(' ').next(),
            };
            let verb = format!("{} › ", text::clip(word.unwrap_or_default(), 16));
            if text::width(&earlier) + text::width(&verb) + if index > 0 { 4 } else { 0 } > spare {
                earlier.insert_str(0, if text::width(&earlier) + 4 <= spare { "… › " } else { "" });
                break;
            }
            earlier.insert_str(0, &verb);
        }
        left.extend([
            Span::raw("  "),
            Span::styled(earlier, theme::FAINT),
            Span::styled(last, theme::STRONG),
        ]);
        (left, right)
    }

    fn whereabouts(&self) -> Line<'static> {
        let sheet = self.sheet();
        if self.page.is_some() || sheet.shown.is_empty() {
            return Line::default();
        }
        let hidden = sheet.content.table().columns().len() - sheet.shown.len();
        let count = |number: usize| words::grouped(number as u128);
        let when =
            if let Kind::Version(changes) = &sheet.content.kind { Some(changes.moment.time) } else { None };
        let all = if self.waiting.is_some() { "…".into() } else { count(sheet.rows()) };
        let parts = [
            when.map(|nanos| {
                let local = self.present.scope.environment().zone.local_nanos(nanos) / NANOS_PER_SECOND;
                Scalar::exact(Type::Timestamp(Precision::Nano, None), local * NANOS_PER_SECOND).to_string()
            }),
            sheet
                .order
                .as_ref()
                .map(|_| if self.following.is_by_time { "by time" } else { "by partition" }.to_owned()),
            (hidden > 0).then(|| format!("{} hidden", count(hidden))),
            when.is_none().then(|| format!("{}/{all}", count(sheet.rows().min(sheet.line + 1)))),
        ];
        Line::styled(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "), theme::FAINT)
    }

    /// The bottom line, and where the text cursor is in it. A page has `below` more lines.
    pub(super) fn bottom_line(&self, room: usize, below: usize) -> (Line<'static>, Option<usize>) {
        if let Some(asked) = &self.question {
            let question = match asked {
                Asked::Replace(question) => &question.text,
                Asked::Leave(question) => question,
            };
            let line = Line::from(vec![
                Span::styled(text::clip(question, room.saturating_sub(7)), theme::NOTE),
                " [y/N] ".into(),
            ]);
            let end = line.width();
            return (line, Some(end));
        }
        if let Some(prompt) = &self.prompt {
            let (line, cursor) = prompt_line(prompt, room);
            return (line, Some(cursor));
        }
        if let Some(running) = self.running.as_ref().filter(|running| running.is_slow) {
            let progress = running.job.progress();
            let share = (progress.done * 100)
                .checked_div(progress.total)
                .map(|share| format!(" {}%", share.min(100)));
            let label = text::clip(
                &format!("{}…{}", text::clip(&running.label, room / 2), share.unwrap_or_default()),
                room,
            );
            let mut line = Line::from(vec![Span::styled(label, theme::NOTE), "   ".into()]);
            line.extend(running.was_asked().then(|| hint(&[Action::Cancel], "stop")).into_iter().flatten());
            return (line, None);
        }
        let is_bare = self.page.is_none() && self.sheets.len() == 1 && self.trial.is_none();
        let leave = is_bare.then(|| hint(&[Action::Back], "leave")).into_iter().flatten();
        let help: Vec<Span> = leave.chain(hint(&[Action::Help], "keys")).collect();
        let mut line = Line::default();
        for hint in self.hints(below) {
            if line.width() + hint.iter().chain(&help).map(Span::width).sum::<usize>() > room + 3 {
                break;
            }
            line.extend(hint);
        }
        line.extend(help);
        (line, None)
    }

    /// The keys that matter most just now.
    fn hints(&self, below: usize) -> Vec<[Span<'static>; 2]> {
        use Action::*;
        let sheet = self.sheet();
        let turned = self.turned_step().filter(|_| self.sheets.len() == 1);
        let knobs = [(Knob::Size, "size"), (Knob::Offset, "offset"), (Knob::Hop, "hop")].into_iter();
        let knobs = knobs.filter(|(knob, _)| {
            turned
                .is_some_and(|(_, text)| [true, false].iter().any(|up| lang::knob(text, *knob, *up).is_ok()))
        });
        let mut knobs = knobs.map(|(knob, name)| hint(&[Turn(knob, true), Turn(knob, false)], name));
        let deciding = |keep| [hint(&[Open], keep), hint(&[Cancel], "drop")];
        let back = hint(&[Back], "back");
        let mut hints = Vec::new();
        if matches!(self.trial, Some(Trial::Knobs(..))) && self.sheets.len() == 1 {
            hints.extend(deciding("keep"));
        }
        if let Some(view) = self.plot_view() {
            let moves = hint(&[Column(false), Row(true), Row(false), Column(true)], "move");
            hints.extend([back, moves, hint(&[Match(true)], "peak"), hint(&[Open], "rows")]);
            let turn = |knob, label| hint(&[Turn(knob, true), Turn(knob, false)], label);
            hints.extend(view.can_zoom().then(|| turn(Knob::Size, "zoom")));
            hints.push(hint(&[Write], "write"));
            hints.extend(
                view.can_zoom()
                    .then(|| [turn(Knob::Offset, "pan"), hint(&[Undo], "whole")])
                    .into_iter()
                    .flatten(),
            );
            return hints;
        }
        if let Some(page) = &self.page {
            hints.push(back);
            hints.extend((below > 0 || page.top > 0).then(|| hint(&[Row(true), Row(false)], "scroll")));
            if let Some(timeline) = page.timeline() {
                hints.extend(knobs);
                hints.extend(
                    (timeline.shown() < timeline.table.rows())
                        .then(|| hint(&[Column(false), Column(true)], "pan")),
                );
            }
            return hints;
        }
        let versions = hint(&[Version(false), Version(true)], "history");
        if self.sheets.len() > 1 {
            hints.push(back);
            let filters = self.sheets.len() == 2 && matches!(sheet.content.kind, Kind::Frequencies(_));
            hints.extend(filters.then(|| hint(&[Open], "keep these rows")));
            hints.extend(self.can_go_deeper().then(|| hint(&[Open], "deeper")));
            hints.extend((!sheet.earlier.is_empty()).then(|| hint(&[Undo], "undo")));
            hints.extend([hint(&[Search], "search"), hint(&[Sort { descending: false }], "sort")]);
            hints.extend([hint(&[Filter { keep: true }], "filter"), hint(&[Plot], "plot")]);
        } else if self.listed_step().is_some() && !matches!(self.trial, Some(Trial::Knobs(..))) {
            let add = hint(&[AddStep { after: false }, AddStep { after: true }], "add");
            hints.extend([back, hint(&[Row(true), Row(false)], "step"), hint(&[Open], "edit"), add]);
            hints.extend([hint(&[Hide], "drop")].into_iter().chain(knobs).chain([hint(&[Undo], "undo")]));
        } else if let Some(Trial::Version(_)) = self.trial {
            hints.extend([versions, hint(&[Open], "restore"), hint(&[Cancel], "back to now")]);
        } else {
            hints.extend(self.trial.is_none().then(|| hint(&[Command], "command")));
            // The size is the knob that matters; the others come after the ways to look closer.
            hints.extend(knobs.next());
            let is_timed =
                sheet.content.lineage.iter().any(|stage| matches!(stage.step(), Some(Step::TimeWindow(_))));
            hints.extend(is_timed.then(|| hint(&[Timeline], "timeline")));
            hints.extend((self.trial.is_none() && self.can_go_deeper()).then(|| hint(&[Open], "sources")));
            hints.extend(sheet.inspected().map(|_| hint(&[Compare], "compare")));
            hints.extend(
                (self.trial.is_none() && sheet.content.lineage.len() > 1).then(|| hint(&[Steps], "steps")),
            );
            hints.extend(knobs);
            let has_partitions = sheet.inspected().is_some() && sheet.content.group_column.is_none();
            hints.extend(has_partitions.then(|| hint(&[PartitionOrder], "order")));
            hints.extend((self.trial.is_none() && self.present.moments.len() > 1).then_some(versions));
            if self.trial.is_none() && sheet.rows() > 0 {
                hints.extend([hint(&[Search], "search"), hint(&[Sort { descending: false }], "sort")]);
                hints.extend([
                    hint(&[Filter { keep: true }], "filter"),
                    hint(&[Plot], "plot"),
                    hint(&[Bars], "bars"),
                ]);
            }
        }
        hints
    }
}

fn hint(actions: &[Action], label: &str) -> [Span<'static>; 2] {
    [
        Span::styled(keys::usual(actions.iter().copied()), theme::FOCUS),
        Span::styled(format!(" {label}   "), theme::FAINT),
    ]
}

/// The typed text, highlighted and scrolled so that its cursor shows, and the cursor's column.
fn prompt_line(prompt: &Prompt, room: usize) -> (Line<'static>, usize) {
    let Prompt { asking, text: typed, cursor, .. } = prompt;
    let (lead, roles) = match asking {
        Asking::Command => (":", lang::highlight(typed)),
        Asking::Search => ("/", Vec::new()),
        Asking::Row => ("row ", Vec::new()),
    };
    let width = |part: &str| text::width(&text::visible(part));
    let mut start = typed.floor_char_boundary(cursor.saturating_sub(4 * room));
    while start < *cursor && lead.len() + width(&typed[start..*cursor]) >= room {
        start = typed.ceil_char_boundary(start + 1);
    }
    let mut line = Line::from(Span::styled(lead, theme::FOCUS));
    let mut done = start;
    for (place, role) in
        roles.into_iter().filter(|(place, _)| place.end > start && place.start < cursor + 4 * room)
    {
        let from = place.start.max(done);
        line.push_span(text::visible(&typed[done..from]));
        line.push_span(Span::styled(text::clip(&typed[from..place.end], 2 * room), theme::of_role(role)));
        done = place.end;
    }
    line.push_span(text::clip(&typed[done..], 2 * room));
    if *asking == Asking::Command && *cursor == typed.len() {
        line.extend(lang::hint(typed).map(|hint| Span::styled(text::visible(&hint), theme::FAINT)));
    }
    (line, lead.len() + width(&typed[start..*cursor]))
}
