//! What a watcher keeps between its polls: a line for where its watch had come to, and one for the clusters it has met.

use std::fmt;

use model::Time;

use super::identity::Identities;

#[derive(Default)]
pub struct WatchState {
    pub position: Option<WatchPosition>,
    pub identities: Identities,
}

pub struct WatchPosition {
    /// The resource version up to which the log has every change, and the time after which any other was made.
    pub version: String,
    pub floor: Time,
    pub label: String,
}

impl WatchState {
    /// What cannot be read is empty, as is all of another kind of poller's checkpoint.
    pub fn parse(text: &str) -> Self {
        let (position, identities) = text.rsplit_once('\n').unwrap_or((text, ""));
        Self {
            position: WatchPosition::parse(position),
            identities: serde_json::from_str(identities).unwrap_or_default(),
        }
    }

    pub fn update(text: &mut String, change: impl FnOnce(&mut Self)) {
        let mut checkpoint = Self::parse(text);
        change(&mut checkpoint);
        *text = checkpoint.to_string();
    }
}

impl fmt::Display for WatchState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(WatchPosition { version, floor, label }) = &self.position {
            write!(f, "{version} {floor} {label}")?;
        }
        write!(f, "\n{}", serde_json::to_string(&self.identities).map_err(|_| fmt::Error)?)
    }
}

impl WatchPosition {
    fn parse(line: &str) -> Option<Self> {
        let [version, floor, label] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        Some(Self { version: version.into(), floor: Time::parse(floor)?, label: label.into() })
    }

    /// Whether a watch can go on from here to a list. A version from the future is another cluster's, and a watch from there
    /// stays silent.
    pub fn precedes(&self, list: &Self) -> bool {
        let versions = self.version.parse::<u64>().ok().zip(list.version.parse().ok());
        self.label == list.label && versions.is_some_and(|(own, listed)| own <= listed)
    }
}
