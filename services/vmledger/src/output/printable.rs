use serde::Serialize;

use super::layout::Text;

/// An answer that can be printed. Its JSON is the API's.
pub trait Printable: Serialize {
    /// The fields that make the columns of its CSV. A dot reaches into a field.
    const COLUMNS: &[&str];
    /// The field that holds its rows. Without one, it is a single row.
    const ROWS: Option<&str> = Some("items");

    fn describe(&self, text: &mut Text);

    /// What goes to standard error, whatever the format.
    fn messages(&self) -> Vec<String> {
        Vec::new()
    }
}
