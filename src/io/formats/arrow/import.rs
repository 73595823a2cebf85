//! Any Arrow column as windrow columns. Structs give dotted names, numbers and times widen without
//! changing value, and whatever has no type of its own here becomes text.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::{Array as _, ArrayRef, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use hashbrown::HashSet;
use unicode_normalization::UnicodeNormalization;

use super::meaning::{self, Meaning, is_nested, unwrapped};
use super::{damaged, nested, pandas, text, values};
use crate::base::error::{Error, Result, fail};
use crate::base::job::Job;
use crate::base::time::{Precision, Zone};
use crate::base::words;
use crate::io::infer::{Builder, Conversion, Data, Known, Part, convert};
use crate::io::report::{Draft, Report};
use crate::io::scan::{self, Content, Scan};
use crate::io::{limits, names};
use crate::table::{Array, MAX_DIGITS, Type, Values};

/// A column of the table to be.
struct Column {
    name: String,
    /// Which of its field's members it is read from, counting all that are not structs.
    member: usize,
    meaning: Meaning,
    /// For a list or a map, the meanings of what it holds.
    within: Option<Vec<Meaning>>,
    /// It holds the months of the column before it, and goes if there are none.
    spare: bool,
    is_read: bool,
    /// It is only passed on to the output.
    is_carried: bool,
    open_ended: AtomicBool,
    /// Some value is finer than a microsecond, perhaps in rows that are not kept.
    needs_nanos: AtomicBool,
}

/// What workers need to turn arrays into parts.
pub struct Importer {
    columns: Vec<Column>,
    /// Where each field's columns start, and then their end.
    firsts: Vec<usize>,
    /// For each column, no rows of what it is read from.
    empties: Vec<ArrayRef>,
}

/// The columns as they grow.
pub struct Columns {
    builders: Vec<Builder>,
}

/// What is known of a file once it has been read.
pub struct Ending<'a> {
    /// The limit came before its end.
    pub cut: bool,
    pub stored_rows: Option<usize>,
    /// The rows that loading it whole would give, and how many of them the columns have.
    pub rows: usize,
    pub kept_rows: usize,
    /// The rows went to a consumer instead.
    pub was_fed: bool,
    pub pandas: Option<&'a str>,
}

/// An array that is not a struct, with its dotted name and the nulls of all around it.
type Member = (String, ArrayRef, Option<NullBuffer>);

fn members(
    name: String,
    array: &ArrayRef,
    outer: Option<&NullBuffer>,
    found: &mut Vec<Member>,
) -> Result<()> {
    let nulls = NullBuffer::union(outer, array.logical_nulls().as_ref());
    if !matches!(unwrapped(array.data_type()), DataType::Struct(_)) {
        found.push((name, array.clone(), nulls));
        return Ok(());
    }
    let array = values::expanded(array)?;
    for (field, member) in array.as_struct().fields().iter().zip(array.as_struct().columns()) {
        members(format!("{name}.{}", field.name()), member, nulls.as_ref(), found)?;
    }
    Ok(())
}

impl Column {
    fn new(name: String, member: usize, meaning: Meaning) -> Self {
        let (open_ended, needs_nanos) = Default::default();
        Self {
            name,
            member,
            meaning,
            within: None,
            spare: false,
            is_read: true,
            is_carried: false,
            open_ended,
            needs_nanos,
        }
    }

    /// It takes all its values to say what type it has, or whether it is a column at all.
    fn is_open(&self) -> bool {
        self.spare || matches!(self.meaning, Meaning::Long(_))
    }

    fn counts_nanos(&self) -> bool {
        self.meaning.ty().tick_nanos() == Some(1)
    }

    fn data(&self, array: &ArrayRef, nulls: Option<&NullBuffer>, known: &Known) -> Result<Data> {
        let array = match &self.within {
            Some(within) => {
                &(Arc::new(nested::shown(array, &mut within.iter(), &self.open_ended)?) as ArrayRef)
            }
            None => array,
        };
        values::data(array, &self.meaning, nulls, known, &self.open_ended)
    }
}

fn columns_for(
    name: String,
    member: usize,
    stored: &DataType,
    own: Vec<Meaning>,
    report: &mut Report,
) -> Vec<Column> {
    let months = || Column::new(format!("{name}.months"), member, Meaning::Months);
    match &own[..] {
        [meaning] if !is_nested(stored) => match meaning {
            Meaning::Months => vec![months()],
            Meaning::Interval => {
                report.untidy("intervals");
                let months = Column { spare: true, ..months() };
                vec![Column::new(name, member, Meaning::Interval), months]
            }
            _ => {
                if matches!(meaning, Meaning::Bytes | Meaning::Other) && *stored != DataType::Null {
                    report.decide(AS_TEXT);
                }
                vec![Column::new(name, member, meaning.clone())]
            }
        },
        _ => {
            report.decide(AS_TEXT);
            vec![Column { within: Some(own), ..Column::new(name, member, Meaning::Text) }]
        }
    }
}

const AS_TEXT: &str = "lists, maps or bytes as text";

impl Importer {
    /// Each field comes with a meaning for each of its [`meaning::leaves`].
    pub fn new<'a>(
        fields: impl IntoIterator<Item = (&'a Field, Vec<Meaning>)>,
        scan: Scan,
        report: &mut Report,
    ) -> Result<Self> {
        let (mut columns, mut firsts, mut empties) = (Vec::new(), vec![0], Vec::new());
        for (field, meanings) in fields {
            if is_nested(field.data_type()) {
                report.untidy("nested columns");
            }
            let (mut found, mut meanings) = (Vec::new(), meanings.into_iter());
            members(field.name().clone(), &new_empty_array(field.data_type()), None, &mut found)?;
            for (member, (name, array, _)) in found.into_iter().enumerate() {
                let count = meaning::leaves(&Field::new("", array.data_type().clone(), true)).len();
                let own: Vec<Meaning> = meanings.by_ref().take(count).collect();
                columns.extend(columns_for(name, member, array.data_type(), own, report));
                empties.resize(columns.len(), array);
                limits::check_columns(columns.len())?;
            }
            firsts.push(columns.len());
        }
        if columns.is_empty() {
            fail!("it has no columns");
        }
        // Repeated names are numbered later, so until then they do not say which column is meant.
        let names: HashSet<String> = columns.iter().map(|column| column.name.nfc().collect()).collect();
        if names.len() == columns.len() {
            for column in &mut columns {
                column.is_read = column.spare || !scan.skips(&column.name);
                column.is_carried = scan.only_carries(&column.name);
            }
        } else if scan.is_partial() || scan.feed.is_some() {
            return Err(scan::needs_all());
        }
        Ok(Self { columns, firsts, empties })
    }

    fn columns_of(&self, field: usize) -> &[Column] {
        &self.columns[self.firsts[field]..self.firsts[field + 1]]
    }

    /// The fields that must be decoded.
    pub fn fields(&self) -> Vec<usize> {
        let is_read = |field: &usize| self.columns_of(*field).iter().any(|column| column.is_read);
        (0..self.firsts.len() - 1).filter(is_read).collect()
    }

    /// Whether any of the rows show what all of them would, but for [`Self::counts_nanos`].
    pub fn takes_any_rows(&self) -> bool {
        !self.columns.iter().any(|column| column.is_read && column.is_open())
    }

    /// Whether it takes all of a field's rows to know if they need nanoseconds.
    pub fn counts_nanos(&self, field: usize) -> bool {
        self.columns_of(field).iter().any(|column| column.is_read && column.counts_nanos())
    }

    /// The field that is this column alone, if its values are in the order of those that are stored.
    pub fn ordered_field(&self, name: &str) -> Option<usize> {
        (0..self.firsts.len() - 1).find(|field| match self.columns_of(*field) {
            [Column { name: own, is_read: true, within: None, meaning, .. }] if own == name => {
                match meaning {
                    Meaning::Exact(_) | Meaning::Float | Meaning::Duration(_) => true,
                    Meaning::Time(time) => time.julian.is_none(),
                    _ => false,
                }
            }
            _ => false,
        })
    }

    /// The bytes that a row takes, leaving out its text.
    pub fn row_bytes(&self) -> u64 {
        let bytes =
            |column: &Column| if matches!(column.meaning.ty(), Type::Text | Type::Bool) { 4 } else { 8 };
        self.columns.iter().filter(|column| column.is_read).map(bytes).sum()
    }

    pub fn start(&self) -> Result<Columns> {
        let start = |(column, empty): (&Column, &ArrayRef)| {
            let data = if column.is_read {
                column.data(empty, None, &Known::default())?
            } else {
                Data::Bool(Vec::new())
            };
            Ok(Builder::new(data))
        };
        Ok(Columns { builders: self.columns.iter().zip(&self.empties).map(start).collect::<Result<_>>()? })
    }

    /// The parts that some rows of a field make, each with the number of its column.
    pub fn parts(&self, field: usize, array: &ArrayRef, known: &[Known]) -> Result<Vec<(usize, Part)>> {
        let mut found = Vec::new();
        members(String::new(), array, None, &mut found)?;
        let part = |index: usize| {
            let column = &self.columns[index];
            let (_, array, nulls) = &found[column.member];
            let data = column.data(array, nulls.as_ref(), &known[index]);
            let data =
                data.map_err(|error| error.within(format!("column `{}`", words::excerpt(&column.name))))?;
            Ok((index, Part::with_nulls(array.len(), data, nulls.as_ref())))
        };
        (self.firsts[field]..self.firsts[field + 1])
            .filter(|index| self.columns[*index].is_read)
            .map(part)
            .collect()
    }

    /// The field that holds a column, and the column's type, unless that depends on its values.
    pub fn settled_field(&self, name: &str) -> Option<(usize, Type)> {
        let [(index, column)] =
            Vec::from_iter(self.columns.iter().enumerate().filter(|(_, column)| column.name == name))[..]
        else {
            return None;
        };
        let is_settled = !column.is_open() && !column.counts_nanos();
        is_settled.then(|| (self.firsts.partition_point(|first| *first <= index) - 1, column.meaning.ty()))
    }

    /// Some rows of some fields, by themselves, as named columns.
    pub fn batch(&self, fields: &[(usize, ArrayRef)], job: &Job) -> Result<Vec<(&str, Array)>> {
        let strings = |column: &Column| if column.is_carried { Known::none() } else { Known::default() };
        let (mut batch, known) = (Vec::new(), Vec::from_iter(self.columns.iter().map(strings)));
        for (field, array) in fields {
            for (index, part) in self.parts(*field, array, &known)? {
                let column = &self.columns[index];
                let mut builder = Builder::new(column.data(&self.empties[index], None, &known[index])?);
                builder.known = known[index].clone();
                builder.append(part).ok_or_else(too_many_digits)?;
                let array = builder.finish(column.meaning.ty())?;
                batch.push((&*column.name, finished(array, column, &mut Report::default(), job)?));
            }
        }
        Ok(batch)
    }

    /// The values of an [`Self::ordered_field`]'s statistics.
    pub fn bounds(&self, field: usize, array: &ArrayRef) -> Result<Array> {
        let (column, nulls) = (&self.columns_of(field)[0], array.logical_nulls());
        let data = |array: &ArrayRef, nulls| {
            values::data(array, &column.meaning, nulls, &Known::default(), &AtomicBool::default())
        };
        let mut builder = Builder::new(data(&array.slice(0, 0), None)?);
        builder.append(Part::with_nulls(array.len(), data(array, nulls.as_ref())?, nulls.as_ref()));
        builder.finish(column.meaning.ty())
    }
}

fn too_many_digits() -> Error {
    Error::new(format!("a number has more than {MAX_DIGITS} digits"))
}

impl Columns {
    /// Each column's strings, for workers to look up.
    pub fn known(&self) -> Vec<Known> {
        self.builders.iter().map(|builder| builder.known.clone()).collect()
    }

    /// `total` is the number of rows expected in all.
    pub fn append(&mut self, parts: Vec<(usize, Part)>, total: usize, job: &Job) -> Result<()> {
        let (mut has_text, mut rows) = (false, 0);
        for (index, part) in parts {
            let builder = &mut self.builders[index];
            has_text |= index == 0 || builder.known.read().bytes().0 > 1 << 20;
            builder.append(part).ok_or_else(too_many_digits)?;
            builder.expect(total as f64 / builder.rows.max(1) as f64);
            rows = builder.rows;
        }
        let bytes = || self.builders.iter().map(|builder| builder.expected_bytes(1.0)).sum::<f64>();
        if has_text { limits::check_memory(rows as u64, bytes() as u64, job) } else { Ok(()) }
    }

    /// `draft` has the options and the report so far.
    pub fn finish(
        self,
        importer: &Importer,
        ending: Ending,
        mut draft: Draft,
        scan: Scan,
        job: &Job,
    ) -> Result<Draft> {
        let Ending { rows, kept_rows, was_fed, .. } = ending;
        draft.report.cut = draft.options.limit.filter(|_| ending.cut);
        draft.report.all_rows = Some(rows).filter(|_| was_fed || kept_rows < rows);
        draft.report.was_fed = was_fed;
        let (mut months, mut open_ended) = (Vec::new(), Vec::new());
        for (builder, column) in self.builders.into_iter().zip(&importer.columns) {
            if !column.is_read {
                draft.names.push(column.name.clone());
                draft.arrays.push(scan::unread(if was_fed { rows.min(1) } else { kept_rows }));
                continue;
            } else if builder.rows != kept_rows {
                return Err(damaged("its columns differ in length"));
            }
            let array = builder.finish(column.meaning.ty())?;
            if column.spare && array.exact_range().is_none_or(|range| range == (0, 0)) {
                draft.report.implied.push((column.name.clone(), 0));
                continue;
            }
            let array = finished(array, column, &mut draft.report, job)?;
            let content = if rows == 0 { Content::NoRows } else { Content::Values };
            draft.arrays.push(if was_fed { scan::witness(array.ty(), content) } else { array });
            if column.open_ended.load(Relaxed) {
                open_ended.push(column.name.clone());
            } else if matches!(column.meaning, Meaning::Months) {
                months.push(column.name.clone());
            }
            draft.names.push(column.name.clone());
        }
        if !months.is_empty() {
            draft.report.decide(format!("an interval's months in {}", names::listed(&months)));
        }
        if !open_ended.is_empty() {
            let names = names::listed(&open_ended);
            draft
                .report
                .decide(format!("open-ended times as the end of 9999 or the start of year 1 ({names})"));
        }
        if let Some(metadata) = ending.pandas {
            let stored = draft.names.len();
            pandas::amend(&mut draft, metadata, ending.stored_rows);
            // An index that is only a range counts the rows that are there.
            if draft.report.all_rows.is_some() && draft.names[stored..].iter().any(|name| !scan.skips(name)) {
                return Err(scan::needs_all());
            }
        }
        let names =
            names::unique(draft.names.iter().map(|name| name.nfc().collect()).collect(), &mut draft.report);
        if names != draft.names {
            draft.report.untidy("changed names");
        }
        Ok(Draft { names, ..draft })
    }
}

/// What can be settled only once all of a column has been seen.
fn finished(array: Array, column: &Column, report: &mut Report, job: &Job) -> Result<Array> {
    let name = || words::excerpt(&column.name);
    report.stores_nanos |= array.ty().tick_nanos() == Some(1);
    Ok(match column.meaning {
        Meaning::Long(_) => {
            let is_whole =
                matches!(array.values(), Values::Text(_, all) if all.iter().all(|text| !text.contains('.')));
            let ty = Type::exact(u8::from(!is_whole));
            let how = Conversion { ty: Some(&ty), format: Some("."), ..Default::default() };
            convert(&array, how, &Zone::utc(), &job.muted()).or_else(|_| {
                report.warn(format!(
                    "`{}` is text, since its numbers need more than {MAX_DIGITS} digits",
                    name()
                ));
                job.check().map(|()| array)
            })?
        }
        _ => match text::composed(&array) {
            Some(composed) => {
                report.untidy("accents that are not composed");
                composed
            }
            None if column.needs_nanos.load(Relaxed) => array,
            None => {
                let array = coarsest(array);
                column.needs_nanos.fetch_or(array.ty().tick_nanos() == Some(1), Relaxed);
                array
            }
        },
    })
}

/// Many writers count nanoseconds whether or not the values need them.
fn coarsest(array: Array) -> Array {
    let ty = match array.ty() {
        Type::Timestamp(Precision::Nano, zone) => Type::Timestamp(Precision::Micro, zone.clone()),
        Type::Duration(Precision::Nano) => Type::Duration(Precision::Micro),
        _ => return array,
    };
    let nulls = array.nulls().cloned();
    match array.values() {
        Values::I64(ticks) if ticks.iter().all(|tick| tick % 1000 == 0) => {
            Array::exact(ty, ticks.iter().map(|tick| tick / 1000).collect(), nulls)
        }
        Values::I128(ticks) if ticks.iter().all(|tick| tick % 1000 == 0) => {
            Array::wide(ty, ticks.iter().map(|tick| tick / 1000).collect(), nulls)
        }
        _ => array,
    }
}
