use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use proto::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, in milliseconds: the finest that every log and database keeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(i64);

impl Time {
    /// Before all evidence.
    pub const MIN: Self = Self(-62_135_596_800_000);
    /// After all evidence: the time of a query that names none.
    pub const LATEST: Self = Self(Self::MAX.0 - 1);
    /// The end of a span that has not ended.
    pub const MAX: Self = Self(253_402_300_799_999);

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// Reads RFC 3339 and its looser forms: a space for the `T`, no colon in the zone, no zone (so UTC), or a date alone.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let zoned = || {
            DateTime::parse_from_rfc3339(text)
                .or_else(|_| text.parse::<DateTime<FixedOffset>>())
                .ok()
                .map(|time| time.to_utc())
        };
        let zoneless = || text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok().map(|time| time.and_utc());
        let date = || text.parse::<NaiveDate>().ok().map(|date| date.and_time(NaiveTime::MIN).and_utc());
        zoned().or_else(zoneless).or_else(date).map(Self::from)
    }

    /// The next instant.
    pub fn next(self) -> Self {
        Self::from_millis(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self::from_millis(self.0 - 1)
    }

    /// By a `strftime` pattern, in UTC.
    pub fn format(self, pattern: &'static str) -> String {
        DateTime::from_timestamp_millis(self.0).map(|time| time.format(pattern).to_string()).unwrap_or_default()
    }

    /// `None` for [`Time::MAX`].
    pub fn finite(self) -> Option<Self> {
        (self < Self::MAX).then_some(self)
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).try_into().unwrap_or(0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl From<DateTime<Utc>> for Time {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_millis(time.timestamp_millis())
    }
}

impl From<std::time::SystemTime> for Time {
    fn from(time: std::time::SystemTime) -> Self {
        Self(0) + time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Timestamp> for Time {
    fn from(stamp: Timestamp) -> Self {
        Self::from_millis(stamp.seconds.saturating_mul(1000).saturating_add(i64::from(stamp.nanos / 1_000_000)))
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self { seconds: time.0.div_euclid(1000), nanos: time.0.rem_euclid(1000) as i32 * 1_000_000 }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = DateTime::from_timestamp_millis(self.0).ok_or(fmt::Error)?;
        f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self::from_millis);
        }
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| de::Error::custom(format!("{text:?} is not a time")))
    }
}

/// From one instant up to, but not including, another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub from: Time,
    pub until: Time,
}

impl Span {
    pub const ALWAYS: Self = Self::new(Time::MIN, Time::MAX);

    pub const fn new(from: Time, until: Time) -> Self {
        Self { from, until }
    }

    pub fn onward(from: Time) -> Self {
        Self::new(from, Time::MAX)
    }

    pub fn instant(at: Time) -> Self {
        Self::new(at, at.next())
    }

    pub fn is_empty(self) -> bool {
        self.from >= self.until
    }

    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time < self.until
    }

    /// What both spans cover, which may be nothing.
    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.from.max(other.from), self.until.min(other.until))
    }

    /// The part before `time`.
    pub fn before(self, time: Time) -> Self {
        self.intersect(Self::new(Time::MIN, time))
    }

    /// The part from `time` on.
    pub fn starting(self, time: Time) -> Self {
        self.intersect(Self::onward(time))
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.intersect(other).is_empty()
    }

    /// The shortest span that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.from.min(other.from), self.until.max(other.until))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_spellings_that_sources_use() {
        for text in [
            "2019-08-08T03:59:27Z",
            "2019-08-08T03:59:27.000Z",
            "2019-08-08 03:59:27+00:00",
            "2019-08-08T05:59:27+02:00",
            "2019-08-08T05:59:27+0200",
            "2019-08-08 03:59:27.000",
        ] {
            assert_eq!(Time::parse(text).unwrap().to_string(), "2019-08-08T03:59:27Z", "{text}");
        }
        assert_eq!(Time::parse("2019-08-08").unwrap().to_string(), "2019-08-08T00:00:00Z");
        assert_eq!(Time::parse("08/08/2019"), None);
    }

    #[test]
    fn arithmetic_stops_at_the_ends_of_time() {
        assert_eq!(Time::LATEST + Duration::MAX, Time::MAX);
        assert_eq!(Time::MIN - Duration::MAX, Time::MIN);
        assert_eq!(Time::from(Timestamp { seconds: i64::MAX, nanos: 0 }), Time::MAX);
    }
}
