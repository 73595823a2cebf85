//! The look at a whole log that comes before its rows are read.

use super::dates::{Dates, Survey};
use super::entry::Entry;
use super::formats::{LogFormat, Syntax};
use super::parse::Grammar;
use super::stamp::{Day, Stamp};
use super::{HEAD_BYTES, Header, Log, head, lines};
use crate::base::error::{Error, Result};
use crate::base::time::Zone;
use crate::io::report::Report;
use crate::io::{LoadOptions, chunks};

impl Log<'_> {
    /// Learns the headers, the first columns and all that the times leave out.
    pub(super) fn survey(
        &mut self,
        format: &'static LogFormat,
        options: &LoadOptions,
        zone: &Zone,
        report: &mut Report,
    ) -> Result<()> {
        let head = head(self.input, self.start)?;
        // A pipe may never end, so a limit must not wait for that.
        let is_endless = options.limit.is_some() && self.input.size().is_none();
        let each_line = |whole: bool, visit: &mut dyn FnMut(&[u8], u64)| {
            let mut visit_all = |text: &[u8], offset: u64| {
                lines::spans(text).for_each(|line| visit(&text[line.clone()], offset + line.start as u64));
            };
            if !whole || is_endless {
                visit_all(&head, self.start);
                return Ok(());
            }
            let (mut next, mut text) =
                (chunks::chunks(self.input, self.start, HEAD_BYTES, chunks::last_line_end)?, Vec::new());
            while let Some(chunk) = next(&mut text)? {
                self.job.check()?;
                visit_all(&text, chunk.offset);
            }
            Ok::<_, Error>(())
        };
        if format.syntax == Syntax::Headed {
            let (mut headers, mut date) = (Vec::new(), Vec::new());
            each_line(true, &mut |line, offset| match Header::date_of(line) {
                Some(written) => date = written.to_vec(),
                None => headers
                    .extend(Header::of(line, offset).map(|header| Header { date: date.clone(), ..header })),
            })?;
            self.grammar = Grammar::of(format, headers);
        }
        let (mut parser, mut entry) = (self.grammar.parser(), Entry::default());
        let mut stamp_of = |line: &[u8], offset: u64| {
            parser.parse(&lines::cleaned(line, &mut 0), offset, &mut entry);
            entry.stamp
        };
        let (mut first, mut is_plain, mut room) =
            (None::<Stamp>, true, options.limit.unwrap_or(usize::MAX).clamp(1, 64));
        each_line(false, &mut |line, offset| {
            if room > 0
                && let Some((stamp, _)) = stamp_of(line, offset)
            {
                room -= 1;
                first.get_or_insert(stamp);
                is_plain &= matches!(stamp.day, Day::Known(_));
            }
        })?;
        let (mut survey, mut hour) = (Survey::default(), Vec::new());
        if !is_plain || first.is_none() && format.syntax != Syntax::Pairs {
            each_line(true, &mut |line, offset| {
                // A line that starts as the last one did, up to its hour, tells nothing new.
                if (hour.is_empty() || !line.starts_with(&hour))
                    && let Some((stamp, start)) = stamp_of(line, offset)
                {
                    survey.add(offset, &stamp);
                    first.get_or_insert(stamp);
                    hour.clear();
                    let known =
                        line.get(..start + stamp.coarse_length).filter(|known| lines::is_clean(known));
                    hour.extend(known.filter(|_| format.syntax != Syntax::Headed).unwrap_or_default());
                }
            })?;
        }
        self.dates = Some(Dates::new(survey, first, (self.input.anchor, zone), options.date_order, report));
        self.grammar.columns.learn();
        Ok(())
    }
}
