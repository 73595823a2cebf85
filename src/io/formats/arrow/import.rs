//! Any Arrow column as windrow columns. Structs give dotted names, numbers and times widen without
//! changing value, and whatever has no type of its own here becomes text.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::cast::AsArray;
use arrow_array::{Array as _, ArrayRef, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use hashbrown::HashSet;
use unicode_normalization::UnicodeNormalization;

use super::columns::finished;
use super::meaning::{self, Meaning, is_nested, unwrapped};
use super::{nested, values};
use crate::base::error::{Result, fail};
use crate::base::job::Job;
use crate::base::words;
use crate::io::infer::{Builder, Data, Known, Part};
use crate::io::limits;
use crate::io::report::Report;
use crate::io::scan::{self, Scan};
use crate::table::{Array, Type};

/// A column of the table to be.
pub(super) struct Column {
    pub(super) name: String,
    /// Which of its field's members it is read from, counting all that are not structs.
    member: usize,
    pub(super) meaning: Meaning,
    /// For a list or a map, the meanings of what it holds.
    within: Option<Vec<Meaning>>,
    /// It holds the months of the column before it, and goes if there are none.
    pub(super) spare: bool,
    pub(super) is_read: bool,
    /// It is only passed on to the output.
    is_carried: bool,
    /// A later step groups or orders by it.
    pub(super) is_key: bool,
    pub(super) open_ended: AtomicBool,
    /// Some value is finer than a microsecond, perhaps in rows that are not kept.
    pub(super) needs_nanos: AtomicBool,
}

/// What workers need to turn arrays into parts.
pub struct Importer {
    pub(super) columns: Vec<Column>,
    /// Where each field's columns start, and then their end.
    firsts: Vec<usize>,
    /// For each column, no rows of what it is read from.
    pub(super) empties: Vec<ArrayRef>,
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
            is_key: false,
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

    pub(super) fn data(&self, array: &ArrayRef, nulls: Option<&NullBuffer>, known: &Known) -> Result<Data> {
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
                column.is_key = scan.has_key(&column.name);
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
                let array = Builder::of_part(part, known[index].clone(), column.meaning.ty())?;
                batch.push((&*column.name, finished(array, column, &mut Report::default(), job)?));
            }
        }
        Ok(batch)
    }

    /// The values of an [`Self::ordered_field`]'s statistics.
    pub fn bounds(&self, field: usize, array: &ArrayRef) -> Result<Array> {
        values::column(array, &self.columns_of(field)[0].meaning, &AtomicBool::default())
    }
}
