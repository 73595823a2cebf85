//! A report: where a table came from, its steps and their notes, its plots and its rows, as one HTML or Markdown file.

use base64::Engine;

use super::html::{self, Sheet, SheetColumn, escaped};
use super::{Kind, picture, text};
use crate::base::error::Result;
use crate::base::words;
use crate::engine::exec::Context;
use crate::insight::Insight;
use crate::io::markdown_text;
use crate::table::Table;

/// A report is for reading. `save` writes all of a table.
const MOST_ROWS: usize = 1000;
const MOST_COLUMNS: usize = 100;

pub struct Report {
    pub title: String,
    /// A line on when it was made.
    pub made: String,
    pub sources: Vec<String>,
    pub steps: String,
    pub notes: Vec<String>,
    /// Each with its command.
    pub plots: Vec<(String, Insight)>,
    pub table: Table,
}

impl Report {
    pub fn write(&self, kind: Kind, context: &Context) -> Result<String> {
        let (rows, columns) = (self.table.rows(), self.table.columns().len());
        let shown = self.table.slice(0..rows.min(MOST_ROWS));
        let sheet = Sheet::of(&shown.with_columns(shown.named_columns().take(MOST_COLUMNS).collect()))?;
        let part = |shown: usize, all: usize, noun: &str| match shown < all {
            true => format!("the first {} of {}", words::grouped(shown as u128), words::count(all, noun)),
            false => words::count(all, noun),
        };
        let size =
            format!("{}, {}", part(shown.rows(), rows, "row"), part(sheet.columns.len(), columns, "column"));
        if shown.rows() < rows || sheet.columns.len() < columns {
            context.job.note(format!("the report has {size}; `save` writes them all"));
        }
        if kind == Kind::Markdown {
            self.markdown(&sheet, &size, context)
        } else {
            self.html(&sheet, &size, context)
        }
    }

    fn html(&self, sheet: &Sheet, size: &str, context: &Context) -> Result<String> {
        let list = |heading: &str, items: &[String]| match items {
            [] => String::new(),
            _ => format!(
                "<h2>{heading}</h2>\n<ul>\n{}</ul>\n",
                String::from_iter(items.iter().map(|item| format!("<li>{}</li>\n", escaped(item))))
            ),
        };
        let title = escaped(&self.title);
        let mut body = format!("<h1>{title}</h1>\n<p class=\"faint\">{}</p>\n", escaped(&self.made));
        for (command, plot) in &self.plots {
            let svg = picture(plot, None, Kind::Svg, context)?;
            let (svg, command) = (String::from_utf8_lossy(&svg), escaped(command));
            body +=
                &format!("<figure>\n{svg}<figcaption class=\"faint\">{command}</figcaption>\n</figure>\n");
        }
        body += &format!("<h2>Table</h2>\n<p class=\"faint\">{size}</p>\n{}", sheet.html(|_, _| ""));
        body += &list("Source", &self.sources);
        body += &format!("<h2>Steps</h2>\n<pre>{}</pre>\n", html::without_markup(&text::script(&self.steps)));
        body += &list("Notes", &self.notes);
        Ok(html::page(&title, &body))
    }

    /// Its pictures are PNG, since some readers of Markdown refuse SVG that is inside the file.
    fn markdown(&self, sheet: &Sheet, size: &str, context: &Context) -> Result<String> {
        // At the start of a line, a sign or a number could open a heading or a list.
        let prose = |words: &str| match markdown_text(text::plain(words).trim()) {
            words if words.starts_with(|first: char| first.is_ascii_digit() || "#-+=".contains(first)) => {
                format!("&#{};{}", words.as_bytes()[0], &words[1..])
            }
            words => words,
        };
        let list = |heading: &str, items: &[String]| match items {
            [] => String::new(),
            _ => format!(
                "\n## {heading}\n\n{}",
                String::from_iter(items.iter().map(|item| format!("- {}\n", prose(item))))
            ),
        };
        let (mut page, mut pictures) =
            (format!("# {}\n\n{}\n", prose(&self.title), prose(&self.made)), String::new());
        for ((command, plot), number) in self.plots.iter().zip(1..) {
            let png =
                base64::engine::general_purpose::STANDARD.encode(picture(plot, None, Kind::Png, context)?);
            page += &format!("\n![plot {number}][plot-{number}]\n\n{}\n", prose(command));
            pictures += &format!("\n[plot-{number}]: data:image/png;base64,{png}\n");
        }
        let line = |cell: &dyn Fn(&SheetColumn) -> String| {
            format!("| {} |\n", Vec::from_iter(sheet.columns.iter().map(cell)).join(" | "))
        };
        page += &format!("\n## Table\n\n{size}\n\n");
        page += &line(&|(name, ..)| markdown_text(name));
        page += &line(&|(_, is_number, _)| if *is_number { "--:" } else { "---" }.into());
        page.extend(
            (0..sheet.rows())
                .map(|row| line(&|(.., cells)| cells[row].as_deref().map(markdown_text).unwrap_or_default())),
        );
        page += &list("Source", &self.sources);
        let fence =
            "`".repeat(self.steps.split(|character| character != '`').map(str::len).fold(2, usize::max) + 1);
        let steps = text::script(&self.steps);
        page += &format!("\n## Steps\n\n{fence}text\n{steps}\n{fence}\n");
        Ok(page + &list("Notes", &self.notes) + &pictures)
    }
}
