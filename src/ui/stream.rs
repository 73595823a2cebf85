//! A batch run that follows its source: rows are written and flushed as they are made, under one header.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::batch::{Batch, Stop};
use super::render;
use crate::base::error::{Error, Result};
use crate::base::job::Job;
use crate::base::words;
use crate::io::Format;
use crate::lang::Statement;
use crate::table::{Column, Schema, Table};
use crate::workspace::{Outcome, Progress};

struct Writer {
    format: Format,
    /// The columns of the header, once that is written, and the lines that it takes.
    header: Option<(Schema, usize)>,
    /// The columns that have come since.
    extra: usize,
    /// The rows are only counted, since the last statement is a check.
    is_silent: bool,
    rows: usize,
}

impl Batch<'_> {
    /// Runs `statements` on the rows of what `follow` names, until those end or, if it `owns_signals`,
    /// Ctrl-C is pressed.
    pub fn stream(
        &mut self,
        follow: &Statement,
        statements: &[Statement],
        owns_signals: bool,
    ) -> Result<(), Stop> {
        let format = match self.format {
            Some(Format::Json) => {
                return Err(Error::new("a JSON array cannot be written before its end")
                    .with_hint("use `--format jsonl`")
                    .into());
            }
            format => format.unwrap_or(Format::Csv),
        };
        let (job, interrupted) = (self.workspace.job(), Arc::<AtomicBool>::default());
        let mut stream = self.workspace.stream(follow, statements, &job)?;
        if owns_signals {
            for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
                // A second one ends the run at once, in case nobody is reading the output.
                signal_hook::flag::register_conditional_default(signal, interrupted.clone())
                    .map_err(Error::from)?;
                signal_hook::flag::register(signal, interrupted.clone()).map_err(Error::from)?;
            }
        }
        let is_silent = statements.last().is_some_and(|last| last.verb() == "check");
        let mut writer = Writer { format, header: None, extra: 0, is_silent, rows: 0 };
        let end = loop {
            let progress = job.attempt(|| stream.poll(&job));
            self.notes(&job);
            let progress = progress?;
            self.write(&progress, &mut writer, &job)?;
            match progress.end {
                // The program that is followed gets the same Ctrl-C.
                _ if interrupted.load(Relaxed) => break Ok(()),
                Some(end) => break end,
                None => std::thread::sleep(progress.pause),
            }
        };
        let last = job.attempt(|| stream.finish(&job));
        let written = last.map_err(Stop::from).and_then(|last| self.write(&last, &mut writer, &job));
        self.notes(&job);
        written?;
        end?;
        if is_silent && writer.rows == 0 {
            self.report(&Error::new("the check does not hold, since no row came"));
            return Err(Stop::Unmet);
        }
        Ok(())
    }

    fn write(&mut self, progress: &Progress, writer: &mut Writer, job: &Job) -> Result<(), Stop> {
        for rows in &progress.rows {
            writer.rows += rows.rows();
            if !writer.is_silent {
                self.write_rows(rows, writer, job)?;
            }
        }
        let Some((offender, check)) = &progress.offender else {
            return Ok(self.out.writer.flush().map_err(Error::from)?);
        };
        // The verdict matters more than whether anyone reads the offender.
        let fits =
            writer.header.as_ref().is_none_or(|(schema, _)| schema.names().eq(offender.schema().names()));
        if fits {
            _ = self.write_rows(offender, writer, job);
        }
        _ = self.out.writer.flush();
        let cell = |(name, column): (Arc<str>, Column)| {
            Ok(format!("{name} = {}", words::excerpt(&column.read(0..1)?.scalar(0).to_string())))
        };
        let cells = offender.named_columns().take(8).map(cell).collect::<Result<Vec<_>>>()?;
        let error = Error::new(format!("`{}` does not hold", words::excerpt(check)));
        self.report(&if fits { error } else { error.with_hint(format!("the row has {}", cells.join(", "))) });
        Err(Stop::Unmet)
    }

    fn write_rows(&mut self, rows: &Table, writer: &mut Writer, job: &Job) -> Result<()> {
        let spelled = |rows: &Table| {
            let mut bytes = Vec::new();
            render::print(
                &Outcome::Report(rows.clone()),
                Some(writer.format),
                true,
                None,
                &self.out.terminal,
                &mut bytes,
                job,
            )?;
            Ok::<_, Error>(bytes)
        };
        let (bytes, skipped) = match &writer.header {
            _ if writer.format == Format::JsonLines => (spelled(rows)?, 0),
            Some(_) if rows.rows() == 0 => return Ok(()),
            Some((schema, lines)) => {
                let extra = rows.schema().names_not_in(schema);
                if let Some(name) = extra.get(std::mem::replace(&mut writer.extra, extra.len())) {
                    job.note(format!("`{name}` is a new column, for which the header has no place; `--format jsonl` writes it"));
                }
                let column = |name: &str| Ok((name.into(), rows.column(name)?.clone()));
                (spelled(&rows.with_columns(schema.names().map(column).collect::<Result<_>>()?))?, *lines)
            }
            None => {
                let lines = memchr::memchr_iter(b'\n', &spelled(&rows.slice(0..0))?).count();
                writer.header = Some((rows.schema().clone(), lines));
                (spelled(rows)?, 0)
            }
        };
        let line_starts = memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1);
        let start = line_starts.take(skipped).last().unwrap_or(0);
        Ok(self.out.writer.write_all(&bytes[start..])?)
    }
}
