//! A page that needs no other file and runs nothing, and a table on it.

use super::text;
use crate::base::error::Result;
use crate::table::{Table, Type};

const STYLE: &str = "\
:root{color-scheme:light dark;--ink:#1f2328;--faint:#59636e;--rule:#e3e6ea;--page:#fff;--code:#f6f8fa;--blue:#0072b2;--fed:#b04800}
@media(prefers-color-scheme:dark){:root{--ink:#e6e9ee;--faint:#9aa4b0;--rule:#30363d;--page:#14171c;--code:#1d2128;--blue:#4aa8e0;--fed:#ffa057}}
body{font:16px/1.5 system-ui,Arial,sans-serif;color:var(--ink);background:var(--page);max-width:58rem;margin:2.5rem auto;padding:0 1.25rem}
h1{font-size:1.7rem;margin:0}h2{font-size:1.15rem;margin:2rem 0 .6rem}p{margin:.4rem 0}
code,pre{font:.9rem/1.5 ui-monospace,Menlo,Consolas,monospace}pre{background:var(--code);padding:.8rem 1rem;border-radius:6px;white-space:pre-wrap}
figure{margin:1rem 0}svg{max-width:100%;height:auto;border-radius:6px}
.rows{overflow:auto;max-height:80vh;margin-top:1rem}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:.25rem .75rem;text-align:left;border-bottom:1px solid var(--rule)}td.number{white-space:nowrap}
th{position:sticky;top:0;background:var(--page);box-shadow:inset 0 -1px var(--faint)}
.number{text-align:right}.faint,.outside,i{color:var(--faint)}.formula{font-size:1.3rem;font-weight:600;color:var(--blue);margin-top:1rem}
.frame{background:#d55e001a}.frame td:first-child{box-shadow:inset 4px 0 #d55e00}.fed{color:var(--fed);font-weight:600}
.cell{background:#0072b2;color:#fff;font-weight:600}@media print{.rows{max-height:none}figure{break-inside:avoid}}
";

pub fn escaped(words: &str) -> String {
    without_markup(&text::plain(words))
}

pub fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// `title` and `body` are HTML already.
pub fn page(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n{body}</body>\n</html>\n"
    )
}

/// A few rows as the text that is shown for them.
pub struct Sheet {
    pub columns: Vec<SheetColumn>,
}

/// A name, whether it is aligned right, and each cell unless it is null.
pub type SheetColumn = (String, bool, Vec<Option<String>>);

impl Sheet {
    pub fn of(table: &Table) -> Result<Self> {
        let mut columns = Vec::new();
        for (name, column) in table.named_columns() {
            let is_number = column.ty().is_number() || matches!(column.ty(), Type::Duration(_));
            columns.push((text::plain(&name), is_number, text::cells(&column.read(0..table.rows())?)));
        }
        Ok(Self { columns })
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(.., cells)| cells.len())
    }

    /// `class` gives that of a row, or of a cell in it.
    pub fn html(&self, class: impl Fn(usize, Option<usize>) -> &'static str) -> String {
        let tag = |name: &str, classes: [&str; 2], inside: &str| match classes.join(" ").trim() {
            "" => format!("<{name}>{inside}</{name}>"),
            classes => format!("<{name} class=\"{classes}\">{inside}</{name}>"),
        };
        let side = |is_number: &bool| if *is_number { "number" } else { "" };
        let head: String = self
            .columns
            .iter()
            .map(|(name, is_number, _)| tag("th", [side(is_number), ""], &escaped(name)))
            .collect();
        let row = |row: usize| {
            let cells = self.columns.iter().enumerate().map(|(column, (_, is_number, cells))| {
                let inside = cells[row].as_deref().map_or("<i>null</i>".into(), escaped);
                tag("td", [side(is_number), class(row, Some(column))], &inside)
            });
            tag("tr", [class(row, None), ""], &cells.collect::<String>()) + "\n"
        };
        let body: String = (0..self.rows()).map(row).collect();
        format!(
            "<div class=\"rows\"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table></div>\n"
        )
    }
}
