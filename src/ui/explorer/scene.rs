//! Lays the state out for a screen of some size. Scrolling is settled here, so that drawing only draws.

use ratatui::text::{Line, Span};

use super::content::Kind;
use super::sheet::Viewport;
use super::spotlight::{mark_frame, source_pane};
use super::state::{Explorer, Message, Seen, Trial};
use crate::base::error::{Error, Result};
use crate::insight::Narrative;
use crate::plan::Draws;
use crate::table::Value;
use crate::ui::render::explanation::OWN_ROW;
use crate::ui::render::grid::{CURSOR, Grid};
use crate::ui::render::message::{error_lines, note_lines};
use crate::ui::render::{Paint, figure, text, theme};

/// The lines under the grid that tell of the cell.
const STORY_LINES: usize = 2;
/// The least height that has room for a pane of source rows.
const PANE_FROM: usize = 13;

/// One frame of the full screen, ready to draw.
#[derive(Default)]
pub struct Scene {
    /// What goes at the left of the top line, and at its right.
    pub(super) title: Option<(Line<'static>, Line<'static>)>,
    /// The line under the title where the rest begins.
    pub(super) top: usize,
    /// A page, or the prose above the grid.
    pub(super) prose: Vec<Line<'static>>,
    pub(super) viewport: Option<Viewport>,
    /// The pane's first line, its title and its rows.
    pub(super) pane: Option<(usize, String, Grid)>,
    /// The story or the messages, then the keys or the line being typed.
    pub(super) footer: Vec<Line<'static>>,
    pub(super) cursor: Option<usize>,
    pub(super) colorless: bool,
}

impl Explorer {
    pub fn scene(&mut self, (width, height): (u16, u16), paint: Paint) -> Scene {
        let (width, height) = (usize::from(width), usize::from(height));
        let room = width.saturating_sub(2);
        let mut scene = Scene { colorless: paint != Paint::Color, ..Scene::default() };
        // A small screen gives up its spacing first, then the story, then the title.
        let readout = self.plot_view().filter(|_| height >= 6).map(|view| view.readout(room));
        let story_lines =
            if height >= 10 && self.page.is_none() { STORY_LINES } else { readout.iter().len() };
        let rule =
            (height >= 20 && self.page.is_none()).then(|| Line::styled("─".repeat(room), theme::FAINT));
        scene.top = usize::from(height >= 6) + usize::from(height >= 30);
        let mut notices = self.notices(room);
        notices.truncate((height / 3).max(2));
        // While a line is typed, what is said about it takes the story's place. Other news goes above.
        let (news, aside) = if self.prompt.is_some() { (Vec::new(), notices) } else { (notices, Vec::new()) };
        let status = if height >= 4 { self.status_lines(room) } else { Vec::new() };
        let end = height.saturating_sub(1 + story_lines + rule.iter().len() + status.len());
        let (mut story, mut below) = (Vec::from_iter(readout), 0);
        if let Some(page) = &mut self.page {
            let lines = end.saturating_sub(scene.top + news.len());
            (scene.prose, below) = page.viewport((room, lines));
            self.seen = Seen { lines, ..Seen::default() };
        } else {
            match self.lay_out_sheet(&mut scene, width, end, news.len()) {
                Ok(told) => story = told,
                Err(error) => scene.prose = error_lines(&error, room),
            }
        }
        (self.seen.width, self.seen.height) = (width, height);
        scene.title = (scene.top > 0).then(|| self.title(room));
        story.resize(story_lines.saturating_sub(aside.len()), Line::default());
        let (last, cursor) = self.bottom_line(room, below);
        scene.footer =
            rule.into_iter().chain(news).chain(story).chain(aside).chain(status).chain([last]).collect();
        scene.cursor = cursor;
        scene
    }

    /// Fills in the grid, down to line `end` but for `covered` lines, and gives the cursor's story.
    fn lay_out_sheet(
        &mut self,
        scene: &mut Scene,
        width: usize,
        end: usize,
        covered: usize,
    ) -> Result<Vec<Line<'static>>> {
        let lines = scene.top..end;
        let (content, room) = (self.sheet().content.clone(), width.saturating_sub(2));
        if self.present.version.is_none() && self.sheets.len() == 1 {
            let offer = [
                "",
                "There is no table yet. Type",
                "",
                "  :load sample sales",
                "",
                "or :load and the path of a file.",
            ];
            scene.prose = offer
                .map(|line| {
                    Line::styled(line, if line.starts_with(' ') { theme::FOCUS } else { theme::PLAIN })
                })
                .into();
            return Ok(Vec::new());
        }
        if let Kind::Insight(insight) = &content.kind {
            scene.prose = figure::lines(insight, (room, 0));
            scene.prose.truncate(lines.len() / 2);
            scene.prose.extend((lines.len() > PANE_FROM).then(Line::default));
        }
        if let Some(chosen) = self.listed_step() {
            scene.prose = self.step_lines(chosen, room, (lines.len() / 2).saturating_sub(1).max(1));
        }
        let start = lines.start + scene.prose.len();
        let mut height = end.saturating_sub(start);
        let has_pane = content.group_column.is_some() && height >= PANE_FROM;
        if has_pane {
            height = (height - (height * 2 / 5).min(14)).min(Grid::OPEN_HEAD + content.table().rows() + 1);
        }
        height = height.min(end.saturating_sub(start + covered));
        let mut viewport = self.sheet_mut().viewport(width, height)?;
        let edges = viewport.grid.columns.iter().zip(viewport.grid.edges());
        let columns = edges.filter_map(|(column, left)| Some((column.index?, left, column.width))).collect();
        self.seen = Seen {
            width,
            height: 0,
            first_line: start + Grid::OPEN_HEAD,
            lines: height.saturating_sub(Grid::OPEN_HEAD),
            columns,
        };

        let sheet = self.sheet();
        let mut story = self.plain_story(room)?;
        if let Some((row, column)) = sheet.row().zip(sheet.inspected()) {
            let told = sheet.inspector(column).cloned().map(|inspector| {
                let inspector = inspector?;
                let elsewhere = mark_frame(&inspector, sheet, row, &mut viewport)?;
                if let Some(group) =
                    has_pane.then_some(&inspector).filter(|inspector| inspector.draws() == Draws::Group)
                {
                    let (title, grid) = source_pane(
                        group,
                        row,
                        width,
                        end.saturating_sub(start + height + 1 + Grid::OPEN_HEAD),
                    )?;
                    scene.pane = Some((start + height, title, grid));
                }
                Ok::<_, Error>((inspector.narrative(row)?, elsewhere))
            });
            match told {
                Some(Ok((narrative, elsewhere))) if Some(column) == sheet.column() => {
                    story = vec![
                        arithmetic_line(&narrative, &elsewhere, room),
                        Line::raw(text::clip(&narrative.rule, room)),
                    ];
                }
                Some(Err(error)) if sheet.untold().is_none() => {
                    story[1] = Line::styled(text::clip(&error.message, room), theme::FAINT)
                }
                _ => {}
            }
        }
        self.mark_cursor_and_matches(&mut viewport);
        scene.viewport = Some(viewport);
        Ok(story)
    }

    fn mark_cursor_and_matches(&self, Viewport { grid, .. }: &mut Viewport) {
        if let Some(pattern) = &self.pattern {
            let cells = grid.columns.iter_mut().flat_map(|column| &mut column.cells);
            cells
                .filter(|cell| pattern.is_in(&cell.text))
                .for_each(|cell| cell.style = cell.style.patch(theme::FOUND));
        }
        let sheet = self.sheet();
        let line = sheet.line - sheet.top;
        if let Some(row) = grid.rows.get_mut(line) {
            // A sign that says what happened to the row matters more than the arrow.
            let is_sign =
                |mark: &Span| mark.content.is_ascii() || matches!(sheet.content.kind, Kind::Insight(_));
            row.mark = row.mark.take().filter(is_sign).or(Some(OWN_ROW));
            (row.label_style, row.style) = (theme::FOCUS, row.style.not_dim());
        }
        if let Some(column) = sheet.column().and_then(|index| grid.column_mut(index)) {
            column.heading = if column.heading.fg.is_none() { theme::FOCUS } else { column.heading };
            column.cells.get_mut(line).into_iter().for_each(|cell| cell.mark(CURSOR, theme::CURSOR));
        }
    }

    /// Two lines on a cell that no window made: its exact value, and where it came from.
    fn plain_story(&self, room: usize) -> Result<Vec<Line<'static>>> {
        let sheet = self.sheet();
        let (Some(value), Some(row), Some(column)) = (sheet.value()?, sheet.row(), sheet.column()) else {
            return Ok(vec![Line::styled("no rows", theme::FAINT), Line::default()]);
        };
        let name = format!("{} ", text::clip(sheet.content.name(column), room / 3));
        let shown = |value: &crate::table::Scalar, room: usize| match &value.value {
            Value::Text(text) => text::clip(text, room),
            _ => text::clip(&value.to_string(), room),
        };
        let style = if value.is_null() { theme::NULL } else { theme::STRONG };
        let mut first = Line::from(vec![
            Span::styled(name.clone(), theme::FAINT),
            Span::styled(shown(&value, room.saturating_sub(text::width(&name))), style),
        ]);
        let second = match (&sheet.content.kind, sheet.content.origins.get(column)) {
            (Kind::Version(changes), _) => {
                first.extend(
                    changes
                        .was(row, column)?
                        .map(|was| Span::styled(format!("  was {}", shown(&was, room)), theme::CHANGED)),
                );
                Line::raw(text::clip(&changes.summary, room))
            }
            _ if let Some((_, told)) = sheet.story.as_ref().filter(|(cell, _)| *cell == (row, column)) => {
                match told {
                    Ok((narrative, step)) => {
                        let how = match narrative.value_and_rest() {
                            ("", _) => &narrative.rule,
                            (_, rest) if rest.starts_with(" = ") => rest.trim_start(),
                            _ => &narrative.arithmetic,
                        };
                        let how = text::clip(how, room);
                        let step = text::clip(&format!(" · {step}"), room - text::width(&how));
                        Line::from(vec![Span::raw(how), Span::styled(step, theme::FAINT)])
                    }
                    Err(error) => Line::styled(text::clip(&error.message, room), theme::FAINT),
                }
            }
            (_, Some(origin)) if origin.stage > 0 => Line::styled(
                text::clip(&format!("from {}", sheet.content.lineage[origin.stage].text), room),
                theme::FAINT,
            ),
            _ => Line::default(),
        };
        Ok(vec![first, second])
    }

    /// Candidates, errors, notes and what was just done.
    fn notices(&self, room: usize) -> Vec<Line<'static>> {
        if let Some(menu) = self.prompt.as_ref().and_then(|prompt| prompt.menu.as_ref()) {
            return menu_lines(&menu.candidates, menu.chosen, room);
        }
        let lines = |message: &Message| match message {
            Message::Done(done) => {
                text::paragraph("".into(), &text::clip(done, 4 * room), theme::ACCENT, room)
            }
            Message::Note(note) => note_lines(note, room),
            Message::Error(error) => error_lines(error, room),
        };
        let (errors, others): (Vec<_>, Vec<_>) =
            self.messages.iter().partition(|message| matches!(message, Message::Error(_)));
        let is_outdated = self.running.as_ref().is_some_and(|running| running.is_slow);
        let failure = match &self.tried {
            // Most of what is half typed is wrong, which is nothing to shout about.
            Some((Trial::Command(_), Some(error))) if self.prompt.is_some() && !is_outdated => {
                let hint = error.hint.iter().map(|hint| format!(" · {hint}")).collect::<String>();
                vec![Line::styled(text::clip(&format!("{}{hint}", error.message), room), theme::NULL)]
            }
            Some((tried, Some(error))) if self.trial.as_ref() == Some(tried) => error_lines(error, room),
            _ => Vec::new(),
        };
        failure.into_iter().chain(errors.into_iter().chain(others).flat_map(lines)).collect()
    }
}

/// The value, its arithmetic, and at the right where the rest of its frame is.
fn arithmetic_line(narrative: &Narrative, elsewhere: &[String], room: usize) -> Line<'static> {
    let elsewhere =
        Some(elsewhere.join(" · ")).filter(|text| text::width(text) < room / 2).unwrap_or_default();
    let left = room - text::width(&elsewhere);
    let arithmetic = text::padded(
        &text::clip(&narrative.arithmetic, left.saturating_sub(if elsewhere.is_empty() { 0 } else { 2 })),
        left,
    );
    let (value, rest) =
        arithmetic.split_at(arithmetic.floor_char_boundary(narrative.value_and_rest().0.len()));
    Line::from(vec![
        Span::styled(value.to_owned(), theme::FOCUS),
        Span::styled(rest.to_owned(), theme::STRONG),
        Span::styled(elsewhere, theme::FED),
    ])
}

/// The two lines of candidates around the chosen one.
fn menu_lines(candidates: &[String], chosen: Option<usize>, room: usize) -> Vec<Line<'static>> {
    let (mut lines, mut chosen_line) = (vec![Line::default()], 0);
    for (index, candidate) in candidates.iter().enumerate() {
        let label = text::clip(candidate.trim_end(), room.saturating_sub(2));
        if lines[lines.len() - 1].width() + text::width(&label) > room {
            lines.push(Line::default());
        }
        let last = lines.len() - 1;
        chosen_line = if Some(index) == chosen { last } else { chosen_line };
        lines[last].extend([
            Span::styled(label, if Some(index) == chosen { theme::CURSOR } else { theme::ACCENT }),
            Span::raw("  "),
        ]);
    }
    lines.into_iter().skip(chosen_line / STORY_LINES * STORY_LINES).take(STORY_LINES).collect()
}
