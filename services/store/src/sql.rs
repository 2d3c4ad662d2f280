//! Statements that both databases understand.

use std::slice::Chunks;

use engine::index::Key;
use model::Time;
use sqlx::{Database, Encode, QueryBuilder, Type};

const INSERT: &str = "INSERT INTO ";

#[derive(Clone, Debug, PartialEq, strum::EnumTryAs)]
pub enum Cell {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(Some(value))
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        i64::from(value).into()
    }
}

/// Past the largest integer, it is that.
impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        i64::try_from(count).unwrap_or(i64::MAX).into()
    }
}

impl From<Key> for Cell {
    fn from(Key(hash): Key) -> Self {
        hash.into()
    }
}

impl From<Option<Key>> for Cell {
    fn from(key: Option<Key>) -> Self {
        Self::Integer(key.map(|Key(hash)| hash))
    }
}

impl From<Time> for Cell {
    fn from(time: Time) -> Self {
        time.millis().into()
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
pub struct Sql {
    fragments: Vec<Fragment>,
    bulk: Option<Bulk>,
}

enum Fragment {
    Text(&'static str),
    Value(Cell),
    Bulk,
}

/// Any number of values. One round trip for each would cost ten times the work itself.
///
/// A database may run the statement several times, each for some of them. With none, it is not run.
pub enum Bulk {
    Keys(Vec<Cell>),
    /// One row after the other.
    Rows {
        width: usize,
        cells: Vec<Cell>,
    },
}

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self { fragments: vec![Fragment::Text(text)], bulk: None }
    }

    pub fn insert<const WIDTH: usize>(table: &'static str, rows: Vec<[Cell; WIDTH]>) -> Self {
        Self::insert_cells(table, WIDTH, rows.into_flattened())
    }

    /// The cells are those of one row after the other.
    pub fn insert_cells(table: &'static str, width: usize, cells: Vec<Cell>) -> Self {
        Self::new(INSERT).text(table).with_bulk(Bulk::Rows { width, cells })
    }

    /// The table and its new rows, if the statement does nothing but insert those.
    pub fn as_plain_insert(&self) -> Option<(&'static str, Chunks<'_, Cell>)> {
        match (self.fragments.as_slice(), &self.bulk) {
            ([Fragment::Text(INSERT), Fragment::Text(table), Fragment::Bulk], Some(Bulk::Rows { width, cells })) => {
                Some((table, cells.chunks(*width)))
            }
            _ => None,
        }
    }

    /// Deletes the rows in which the columns have these values.
    pub fn delete<const WIDTH: usize>(table: &'static str, columns: &'static str, values: Vec<[Cell; WIDTH]>) -> Self {
        let sql = Self::new("DELETE FROM ").text(table).text(" WHERE (").text(columns);
        sql.text(") IN (SELECT * FROM ").with_table(values).text(")")
    }

    pub fn text(mut self, text: &'static str) -> Self {
        self.fragments.push(Fragment::Text(text));
        self
    }

    /// Adds the text, and then the value.
    pub fn with(mut self, text: &'static str, value: impl Into<Cell>) -> Self {
        self.fragments.extend([Fragment::Text(text), Fragment::Value(value.into())]);
        self
    }

    /// Adds the text and the value, if there is one.
    pub fn with_some(self, text: &'static str, value: Option<impl Into<Cell>>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// Adds the text, and then a few values in brackets.
    pub fn with_list(self, text: &'static str, values: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        let add = |sql: Self, (index, value)| sql.with(if index == 0 { "" } else { "," }, value);
        values.into_iter().enumerate().fold(self.text(text).text("("), add).text(")")
    }

    /// Adds `IN (…)`.
    pub fn with_keys(self, keys: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        self.with_bulk(Bulk::Keys(keys.into_iter().map(Into::into).collect()))
    }

    /// Adds a table whose columns are `column1`, `column2` and so on.
    pub fn with_table<const WIDTH: usize>(self, rows: Vec<[Cell; WIDTH]>) -> Self {
        self.text("(").with_bulk(Bulk::Rows { width: WIDTH, cells: rows.into_flattened() }).text(") AS given")
    }

    /// A statement can have one.
    fn with_bulk(mut self, bulk: Bulk) -> Self {
        self.fragments.push(Fragment::Bulk);
        Self { bulk: Some(bulk), ..self }
    }

    pub fn take_bulk(&mut self) -> Option<Bulk> {
        self.bulk.take()
    }

    /// How many rows it is given.
    pub fn rows_given(&self) -> usize {
        match &self.bulk {
            Some(Bulk::Keys(keys)) => keys.len(),
            Some(Bulk::Rows { width, cells }) => cells.len() / width,
            None => 1,
        }
    }

    pub fn is_query(&self) -> bool {
        matches!(self.fragments.first(), Some(Fragment::Text(text)) if text.starts_with("SELECT"))
    }

    pub fn build<D: Bind>(&self, mut add_bulk: impl FnMut(&mut QueryBuilder<D>)) -> QueryBuilder<D> {
        let mut builder = QueryBuilder::default();
        for fragment in &self.fragments {
            match fragment {
                Fragment::Text(text) => D::push_text(&mut builder, text),
                Fragment::Value(cell) => D::push_cell(&mut builder, cell.clone()),
                Fragment::Bulk => add_bulk(&mut builder),
            }
        }
        builder
    }
}

/// How a database takes the pieces of a statement.
pub trait Bind: Database {
    fn push_text(builder: &mut QueryBuilder<Self>, text: &'static str) {
        builder.push(text);
    }

    fn push_cell(builder: &mut QueryBuilder<Self>, cell: Cell);
}

impl Cell {
    pub fn bind<D: Database>(self, builder: &mut QueryBuilder<D>)
    where
        Option<i64>: Type<D> + Encode<'static, D>,
        Option<String>: Type<D> + Encode<'static, D>,
        Vec<u8>: Type<D> + Encode<'static, D>,
    {
        match self {
            Self::Integer(value) => builder.push_bind(value),
            Self::Text(value) => builder.push_bind(value),
            Self::Bytes(value) => builder.push_bind(value),
        };
    }
}
