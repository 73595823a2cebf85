//! From a stream's records to batches of rows that all have one schema.
//!
//! A column takes its type from its first values, and widens as later ones need. Rows that were written
//! cannot be read again, so a value that no wider type holds is null, and is counted.

use super::cutter::{Cutter, Flush, Piece, own_time};
use super::framing::Framing;
use super::troubles::{Kind, Troubles};
use crate::base::error::{ErrorKind, Result};
use crate::base::job::Job;
use crate::base::time::{Precision, Zone};
use crate::io::formats::csv;
use crate::io::formats::log::lines;
use crate::io::input::{Anchor, Input};
use crate::io::scan::Needs;
use crate::io::{Compression, Conversion, LoadOptions, LogFormat, Syntax, convert, read};
use crate::table::{Array, Scalar, Schema, Table, Type, Widening};

pub struct Decoder {
    options: LoadOptions,
    zone: Zone,
    widening: Widening,
    /// Whether the rows have no time of their own, once that is known.
    is_timeless: Option<bool>,
    /// Some line of a log has had one. Arrival times would then move the watermark past the later lines.
    has_had_time: bool,
    pub troubles: Troubles,
    pub needs: Needs,
}

impl Decoder {
    pub fn new(options: LoadOptions, zone: Zone) -> Self {
        let (widening, troubles, needs) = Default::default();
        Self { options, zone, widening, is_timeless: None, has_had_time: false, troubles, needs }
    }

    /// The rows of the records that are ready.
    pub fn take(&mut self, cutter: &mut Cutter, flush: Flush, now: i128, job: &Job) -> Result<Vec<Table>> {
        self.troubles.add(Kind::LongLines, std::mem::take(&mut cutter.long_lines), None, job);
        let piece = cutter
            .cut(&self.options, flush, now)
            .map_err(|error| error.within(format!("cannot follow {}", cutter.name())))?;
        let (Some(Piece { records, is_first }), Some((framing, _))) = (piece, &mut cutter.reading) else {
            return Ok(Vec::new());
        };
        let mut bad_bytes = 0;
        let is_repaired = !matches!(framing, Framing::Log { .. }) && self.options.encoding.is_none();
        let records =
            if is_repaired { lines::repaired(&records, &mut bad_bytes) } else { (&records[..]).into() };
        self.troubles.add(Kind::BadBytes, bad_bytes, None, job);
        let (header, records) =
            framing.framed(&records, |line| self.troubles.add(Kind::LeftOut, 1, Some(line), job));
        let mut batches = Vec::new();
        if !records.trim_ascii().is_empty()
            || is_first && matches!(framing, Framing::Table(_)) && flush == Flush::All
        {
            self.read_all(cutter, (&header, &records), now, &mut batches, job)?;
        }
        Ok(batches)
    }

    /// Reads records, by halves if that fails, so that only the lines at fault are left out.
    fn read_all(
        &mut self,
        cutter: &mut Cutter,
        (header, records): (&[u8], &[u8]),
        now: i128,
        batches: &mut Vec<Table>,
        job: &Job,
    ) -> Result<()> {
        let Some((framing, options)) = &cutter.reading else { return Ok(()) };
        let input = match &options.encoding {
            Some(encoding) => Input::memory(records.to_vec())
                .prepared(Some(encoding))
                .and_then(|input| input.text_head(usize::MAX / 2)),
            None => Ok(records.to_vec()),
        };
        let is_table = matches!(framing, Framing::Table(_));
        let read = input.and_then(|text| {
            self.read(
                cutter,
                if header.is_empty() { text } else { [header, &text].concat() },
                is_table,
                now,
                job,
            )
        });
        let middle = memchr::memrchr(b'\n', &records[..records.len() / 2])
            .or(memchr::memchr(b'\n', records.trim_ascii_end()));
        match (read, middle) {
            (Ok(rows), _) => batches.push(rows),
            (Err(error), _)
                if error.kind != ErrorKind::Failed
                    || self.is_timeless.is_none() && !self.options.types.is_empty() =>
            {
                return Err(error);
            }
            (Err(_), Some(middle)) => {
                self.read_all(cutter, (header, &records[..=middle]), now, batches, job)?;
                self.read_all(cutter, (header, &records[middle + 1..]), now, batches, job)?;
            }
            (Err(_), None) => self.troubles.add(
                Kind::LeftOut,
                usize::from(!records.trim_ascii().is_empty()),
                Some(records),
                job,
            ),
        }
        Ok(())
    }

    fn read(
        &mut self,
        cutter: &mut Cutter,
        text: Vec<u8>,
        is_table: bool,
        now: i128,
        job: &Job,
    ) -> Result<Table> {
        let Some((_, options)) = &mut cutter.reading else {
            return Ok(Table::new(Vec::<(&str, Array)>::new()));
        };
        let mut input = Input::memory(text);
        input.anchor = cutter.anchor.unwrap_or(Anchor::Changed(now));
        let (side, zone) = (job.muted(), &self.zone);
        let read = |texts: &[String]| {
            let mut options = LoadOptions { encoding: None, filename: false, ..options.clone() };
            options.types.extend(texts.iter().map(|name| (name.clone(), Type::Text)));
            match is_table {
                true => csv::read_rows(&input, &options, zone, &side),
                false => read::read_piece(&input, &options, &self.needs, zone, &side),
            }
        };
        let mut draft = read(&[])?;
        let clashes = |(name, array): &(&String, &Array)| {
            let fits = |own: &Type| {
                own.common(array.ty()).is_some() && own.zone().is_some() == array.ty().zone().is_some()
            };
            !self.needs.unread.contains(*name)
                && array.null_count() < array.len()
                && self
                    .widening
                    .type_of(name)
                    .is_some_and(|own| !(fits(own) || own.is_time() && array.ty().is_time()))
        };
        let clashing = Vec::from_iter(
            draft.names.iter().zip(&draft.arrays).filter(clashes).map(|(name, _)| name.clone()),
        );
        if !clashing.is_empty() {
            draft = read(&clashing)?;
        }
        options.decimal = options.decimal.or(draft.report.decimal);
        options.date_order =
            options.date_order.or(draft.report.date_order.filter(|_| !draft.report.order_is_open));
        let has_own_times = options.format.is_some_and(|format| matches!(format, Syntax::Log(_)));
        if has_own_times {
            let last = own_time(&draft, |times| (0..times.len()).rfind(|row| times.is_valid(*row)));
            self.has_had_time |= last.is_some();
            cutter.anchor = last.map(Anchor::After).or(cutter.anchor);
        }
        let is_lines = options.format == Some(Syntax::Log(LogFormat::lines()));
        let (misfits, bad_bytes) = draft.report.odd_lines;
        let kind = if has_own_times { Kind::Misfits } else { Kind::LeftOut };
        self.troubles.add(kind, if is_lines { 0 } else { misfits }, None, job);
        self.troubles.add(Kind::BadBytes, bad_bytes, None, job);
        let mut columns = Vec::new();
        for (name, array) in draft.names.into_iter().zip(draft.arrays) {
            let array = if clashing.contains(&name) { self.forced(&name, &array, job)? } else { array };
            // Its column stays, with nulls.
            let array = if self.needs.unread.contains(&name) {
                Array::of_nulls(&Type::Text, array.len())
            } else {
                array
            };
            columns.push((name, array));
        }
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        if self.options.filename {
            let name = Schema::unique_name("file", |name| columns.iter().any(|(own, _)| own == name));
            columns.push((name, Array::repeated(&Scalar::text(Compression::stem(&cutter.path)), rows)));
        }
        let may_fill = !self.has_had_time && (is_lines || has_own_times && misfits < rows);
        self.add_arrival(&mut columns, may_fill, now);
        self.widening.fit(&Table::new(columns))
    }

    /// Text in the type that its column has, with null for what does not fit.
    fn forced(&mut self, name: &str, text: &Array, job: &Job) -> Result<Array> {
        let Some(ty) = self.widening.type_of(name).filter(|ty| **ty != Type::Text).cloned() else {
            return Ok(text.clone());
        };
        let read = |ty: &Type| {
            convert(
                text,
                Conversion { ty: Some(ty), or_null: true, ..Conversion::default() },
                &self.zone,
                &job.muted(),
            )
        };
        let mut array = read(&ty).unwrap_or_else(|_| Array::of_nulls(&ty, text.len()));
        if ty == Type::Int
            && let Ok(wider) = read(&Type::Decimal(1))
            && wider.null_count() < array.null_count()
        {
            array = wider;
        }
        let (mut nulled, mut unpadded) = (Vec::new(), Vec::new());
        for row in (0..text.len()).filter(|row| text.is_valid(*row)) {
            let value = text.scalar(row).to_string().into_bytes();
            if !array.is_valid(row) {
                nulled.push(value);
            } else if ty.is_number() && matches!(value[..], [b'0', b'0'..=b'9', ..]) {
                unpadded.push(value);
            }
        }
        for (kind, values) in
            [(Kind::Nulled(name.into(), ty.name()), nulled), (Kind::Unpadded(name.into()), unpadded)]
        {
            self.troubles.add(kind, values.len(), values.first().map(Vec::as_slice), job);
        }
        Ok(array)
    }

    /// Gives rows that have no time of their own the time at which they came. A log has a column for it
    /// already, which `may_fill` says to use if it is empty.
    fn add_arrival(&mut self, columns: &mut Vec<(String, Array)>, may_fill: bool, now: i128) {
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        let ty = Type::Timestamp(Precision::Micro, None);
        let arrival = || {
            Array::repeated(&Scalar::exact(ty.clone(), self.zone.local_nanos(now) / 1_000_000 * 1000), rows)
        };
        let is_time =
            |(name, array): &(String, Array)| array.ty().is_time() || name.eq_ignore_ascii_case("time");
        if *self.is_timeless.get_or_insert_with(|| rows > 0 && !columns.iter().any(is_time)) {
            if !columns.iter().any(|(name, _)| name == "time") {
                columns.insert(0, ("time".into(), arrival()));
            }
        } else if let Some((_, times)) =
            columns.first_mut().filter(|(_, times)| may_fill && times.null_count() == rows)
        {
            *times = arrival();
        }
    }
}
