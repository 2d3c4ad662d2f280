//! What VMs and resources cost. An hour's price is the first that is known of the user's own, the bill's, and the list price.
//!
//! This crate does no I/O, and reads no clock.

mod amount;
mod list_prices;
mod prices;
mod resource_prices;
mod tariff;

pub use amount::{Amount, Basis, Cost, HOURS_IN_A_MONTH, Sum, money};
pub use list_prices::LIST_PRICE_BASIS;
pub use prices::Prices;
pub use resource_prices::ResourceSort;
pub use tariff::{BilledDay, Rate, Tariff};
