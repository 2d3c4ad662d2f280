//! Statements that both databases understand.

use engine::index::Key;
use model::listing::{Completeness, Series};
use model::{Scope, Time};
use sqlx::{Database, Encode, QueryBuilder, Type};

/// Added to a series' completeness in its column, if the times of its listings are guesses.
const UNDATED: i64 = 8;

#[derive(Clone, Debug, PartialEq, strum::EnumTryAs)]
pub enum Cell {
    Integer(i64),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        Self::Integer(value.into())
    }
}

impl From<Key> for Cell {
    fn from(Key(hash): Key) -> Self {
        Self::Integer(hash)
    }
}

impl From<Time> for Cell {
    fn from(time: Time) -> Self {
        Self::Integer(time.millis())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.into()))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// A statement that is put together from fixed text and bound values, and never from other text. It is not yet of either
/// database, as a `QueryBuilder` must be.
pub struct Sql(Vec<Fragment>);

enum Fragment {
    Text(&'static str),
    Value(Cell),
}

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self(vec![Fragment::Text(text)])
    }

    pub fn text(mut self, text: &'static str) -> Self {
        self.0.push(Fragment::Text(text));
        self
    }

    /// Adds the text, and then the value.
    pub fn with(mut self, text: &'static str, value: impl Into<Cell>) -> Self {
        self.0.extend([Fragment::Text(text), Fragment::Value(value.into())]);
        self
    }

    /// Adds the text and the value, if there is one.
    pub fn with_some(self, text: &'static str, value: Option<impl Into<Cell>>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// Adds the text, and then the values in brackets.
    pub fn with_list(self, text: &'static str, values: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        let add = |sql: Self, (index, value)| sql.with(if index == 0 { "" } else { "," }, value);
        values.into_iter().enumerate().fold(self.text(text).text("("), add).text(")")
    }

    pub fn in_series(self, series: &Series) -> Self {
        let [scope, kind, completeness] = series_cells(series);
        self.with(" WHERE scope = ", scope).with(" AND kind = ", kind).with(" AND completeness = ", completeness)
    }

    /// `storable` turns a value into what the database can hold.
    pub fn builder<D: Database>(self, storable: fn(Cell) -> Cell) -> QueryBuilder<D>
    where
        i64: Type<D> + Encode<'static, D>,
        Option<String>: Type<D> + Encode<'static, D>,
        Vec<u8>: Type<D> + Encode<'static, D>,
    {
        let mut builder = QueryBuilder::default();
        for fragment in self.0 {
            match fragment {
                Fragment::Text(text) => builder.push(text),
                Fragment::Value(cell) => match storable(cell) {
                    Cell::Integer(value) => builder.push_bind(value),
                    Cell::Text(value) => builder.push_bind(value),
                    Cell::Bytes(value) => builder.push_bind(value),
                },
            };
        }
        builder
    }
}

/// The columns `scope`, `kind` and `completeness`.
pub fn series_cells(series: &Series) -> [Cell; 3] {
    let completeness = i64::from(i32::from(proto::Completeness::from(series.completeness)));
    let undated = if series.is_undated { UNDATED } else { 0 };
    [series.scope.to_string().into(), series.kind.as_str().into(), (completeness + undated).into()]
}

/// `None` for a completeness that [`series_cells`] never writes.
pub fn series_of(scope: String, kind: String, completeness: i64) -> Option<Series> {
    let stated = proto::Completeness::try_from(i32::try_from(completeness % UNDATED).ok()?).ok()?;
    Some(Series {
        scope: Scope::new(scope),
        kind,
        is_undated: completeness >= UNDATED,
        completeness: Completeness::from(stated),
    })
}
