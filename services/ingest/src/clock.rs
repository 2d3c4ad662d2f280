use std::time::SystemTime;

use model::Time;

pub fn now() -> Time {
    SystemTime::now().into()
}
