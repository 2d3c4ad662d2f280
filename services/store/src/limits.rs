/// About how many events one transaction folds. It bounds the memory.
pub const STEP: usize = 16_000;
/// While more events are coming, fewer than this are not worth a transaction.
pub const SMALLEST_STEP: usize = STEP / 2;
