//! What was typed, before any name is looked up.
//!
//! A [`Node`] is never higher than [`MAX_HEIGHT`] or larger than [`MAX_NODES`], so every later
//! layer may recurse over an expression.

use unicode_normalization::UnicodeNormalization;

use super::amount;
use crate::base::error::{Error, Place, Result};
use crate::base::words;
use crate::plan::{Distance, Exclude, Function};
use crate::table::{Scalar, Type};

pub const MAX_HEIGHT: usize = 100;
const MAX_NODES: usize = 50_000;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    /// A quoted name matches exactly or not at all.
    pub quoted: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub children: Vec<Node>,
    pub place: Place,
    height: usize,
    size: usize,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Column(Name),
    /// A number, a duration or a date, as typed.
    Numeric(String),
    Text(String),
    Value(Scalar),
    Null,
    /// The `*` of `count(*)` and `select *`.
    Star,
    /// `Jan..Dec`, in `select`.
    Range(Name, Name),
    Operator(Function),
    Call(Call),
    /// Conditions and results in turn, then the `else`.
    Case,
    Cast {
        to: TypeName,
        or_null: bool,
        /// A rewriting put it here, and not the user, so it gets no note.
        is_implied: bool,
    },
    /// Its one child is computed over this window.
    Over(Box<Window>),
    /// What only a SQL statement has. It is rewritten before anything is bound.
    Sql(super::sql::tree::Special),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// In lower case.
    pub name: Name,
    pub distinct: bool,
    pub ignore_nulls: bool,
    /// The last child is not an argument but the condition of `filter (where …)`.
    pub filtered: bool,
}

#[derive(Clone, Debug)]
pub struct TypeName {
    pub ty: Type,
    /// Whether a decimal's places were written.
    pub has_places: bool,
    /// The 7 of SQL's `varchar(7)`.
    pub length: Option<u32>,
}

impl TypeName {
    /// The name of just this type, with a decimal's places.
    pub fn of(ty: Type) -> Self {
        Self { has_places: matches!(ty, Type::Decimal(_)), ty, length: None }
    }
}

/// The inside of `over (…)`.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// A window of `select … window w as (…)` that this one adds to.
    pub base: Option<Name>,
    pub by: Vec<Node>,
    pub order: Vec<OrderKey>,
    pub frame: Option<FrameSyntax>,
}

#[derive(Clone, Debug)]
pub struct FrameSyntax {
    pub unit: FrameUnit,
    pub start: Bound,
    pub end: Bound,
    pub exclude: Exclude,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug)]
pub enum Bound {
    Unbounded,
    Current,
    Preceding(Node),
    Following(Node),
}

#[derive(Clone, Debug)]
pub struct OrderKey {
    pub node: Node,
    pub descending: bool,
    pub nulls_first: bool,
}

/// An expression, and the name that was given to it.
#[derive(Clone, Debug)]
pub struct Item {
    pub node: Node,
    pub name: Option<Name>,
}

/// A number or a duration.
#[derive(Clone, Debug)]
pub struct Size {
    pub distance: Distance,
    pub place: Place,
}

/// Accents are composed when a file is loaded, so typed text must be too.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

pub fn too_deep(place: Place) -> Error {
    Error::new(format!("this expression is more than {MAX_HEIGHT} operations deep"))
        .with_hint("work out a part of it first, with `let`")
        .at(place)
}

/// Refuses an expression of `nodes` parts if that is too many.
pub fn admit_nodes(nodes: usize, place: &Place) -> Result<()> {
    if nodes <= MAX_NODES {
        return Ok(());
    }
    let limit = words::grouped(MAX_NODES as u128);
    Err(Error::new(format!("this expression has more than {limit} parts")).at(place.clone()))
}

impl Node {
    pub fn leaf(kind: NodeKind, place: Place) -> Self {
        Self { kind, children: Vec::new(), place, height: 1, size: 1 }
    }

    pub fn null(place: &Place) -> Self {
        Self::leaf(NodeKind::Null, place.clone())
    }

    pub fn text(text: impl Into<String>, place: &Place) -> Self {
        Self::leaf(NodeKind::Text(text.into()), place.clone())
    }

    /// A number, a duration or a date, as it would be typed.
    pub fn numeric(text: impl Into<String>, place: &Place) -> Self {
        Self::leaf(NodeKind::Numeric(text.into()), place.clone())
    }

    pub fn operator(function: Function, operands: Vec<Self>, place: &Place) -> Result<Self> {
        Self::new(NodeKind::Operator(function), operands, place.clone())
    }

    /// A cast that the user typed.
    pub fn cast(value: Self, to: TypeName, or_null: bool, place: Place) -> Result<Self> {
        Self::new(NodeKind::Cast { to, or_null, is_implied: false }, vec![value], place)
    }

    pub fn column(name: Name) -> Self {
        let place = name.place.clone();
        Self::leaf(NodeKind::Column(name), place)
    }

    pub fn new(mut kind: NodeKind, children: Vec<Self>, place: Place) -> Result<Self> {
        let (mut height, mut size) = (1, 1);
        let mut count = |node: &Self| (height, size) = (height.max(node.height + 1), size + node.size);
        children.iter().for_each(&mut count);
        if let NodeKind::Over(window) = &mut kind {
            window.nodes_mut().for_each(|node| count(node));
        }
        if height > MAX_HEIGHT {
            return Err(too_deep(place));
        }
        admit_nodes(size, &place)?;
        Ok(Self { kind, children, place, height, size })
    }

    pub fn call(name: Name, arguments: Vec<Self>, place: Place) -> Result<Self> {
        let name = Name { text: name.text.to_lowercase(), ..name };
        let call = Call { name, distinct: false, ignore_nulls: false, filtered: false };
        Self::new(NodeKind::Call(call), arguments, place)
    }

    /// A call's arguments, and the condition of its `filter (where …)`.
    pub fn arguments(&self) -> (&[Self], Option<&Self>) {
        match (&self.kind, self.children.split_last()) {
            (NodeKind::Call(call), Some((filter, arguments))) if call.filtered => (arguments, Some(filter)),
            _ => (&self.children, None),
        }
    }

    pub fn is_call_of(&self, names: &[&str]) -> bool {
        matches!(&self.kind, NodeKind::Call(call) if names.contains(&&*call.name.text))
    }

    /// The nodes directly inside this one, a window's keys included.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let window = if let NodeKind::Over(window) = &self.kind { Some(window) } else { None };
        let keys = window
            .into_iter()
            .flat_map(|window| window.by.iter().chain(window.order.iter().map(|key| &key.node)));
        self.children.iter().chain(keys)
    }

    /// The first node that passes `test`: this one, or one inside it.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.parts().find_map(|part| part.find(test)) }
    }

    /// The same node, with each of its [`Self::parts`] changed.
    pub fn with_parts(&self, mut change: impl FnMut(&Self) -> Result<Self>) -> Result<Self> {
        let (children, mut kind) =
            (self.children.iter().map(&mut change).collect::<Result<_>>()?, self.kind.clone());
        if let NodeKind::Over(window) = &mut kind {
            for key in window.by.iter_mut().chain(window.order.iter_mut().map(|key| &mut key.node)) {
                *key = change(key)?;
            }
        }
        Self::new(kind, children, self.place.clone())
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The number or duration that this node spells, bare or in either quotes.
    pub fn to_size(&self) -> Result<Size> {
        let distance = match (&self.kind, self.children.as_slice()) {
            (NodeKind::Numeric(text) | NodeKind::Text(text) | NodeKind::Column(Name { text, .. }), _) => {
                amount::distance(text)
            }
            (NodeKind::Operator(Function::Negate), [size]) => Ok(size.to_size()?.distance.reversed()),
            _ => Err(Error::new("a plain number or duration must stand here")),
        };
        Ok(Size {
            distance: distance.map_err(|error| error.at(self.place.clone()))?,
            place: self.place.clone(),
        })
    }
}

impl Window {
    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let bounds = self.frame.iter_mut().flat_map(|frame| [&mut frame.start, &mut frame.end]);
        let distances = bounds.filter_map(|bound| match bound {
            Bound::Preceding(node) | Bound::Following(node) => Some(node),
            Bound::Unbounded | Bound::Current => None,
        });
        self.by.iter_mut().chain(self.order.iter_mut().map(|key| &mut key.node)).chain(distances)
    }
}

impl Name {
    pub fn bare(text: impl Into<String>, place: Place) -> Self {
        Self { text: text.into(), quoted: false, place }
    }

    pub fn exact(text: impl Into<String>, place: Place) -> Self {
        Self { text: text.into(), quoted: true, place }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place.clone())
    }

    /// In backticks, and short enough for a message.
    pub fn shown(&self) -> String {
        shown(&self.text)
    }
}

pub fn shown(text: &str) -> String {
    format!("`{}`", words::excerpt(text))
}

impl Size {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place.clone())
    }

    /// A whole number from `least` up. Anything that fits is far beyond any table's rows.
    pub fn whole(&self, what: &str, least: i64) -> Result<i64> {
        const MOST: i64 = 1 << 53;
        let value = match &self.distance {
            Distance::Number(number) => number.as_f64().filter(|value| value.fract() == 0.0),
            Distance::Time(_) => None,
        };
        match value {
            None => Err(self.error(format!("{what} must be a whole number"))),
            Some(value) if value.abs() >= MOST as f64 => Err(self.error(format!("{what} is too large"))),
            Some(value) if (value as i64) < least => {
                Err(self.error(format!("{what} must be {least} or more")))
            }
            Some(value) => Ok(value as i64),
        }
    }

    pub fn not_negative(&self, what: &str) -> Result<&Self> {
        if self.distance.is_negative() {
            Err(self.error(format!("{what} cannot be negative")))
        } else {
            Ok(self)
        }
    }

    pub fn positive(&self, what: &str) -> Result<&Self> {
        if amount::magnitude(&self.distance) > 0.0 {
            Ok(self)
        } else {
            Err(self.error(format!("{what} must be more than zero")))
        }
    }
}
