use explain::Finding;
use model::{Time, event};
use proto::Notice;
use proto::notice::Kind;

/// The cause of the notices that tell of blind spots.
pub const BLIND: &str = "blind";

/// A notice, with what is looked up only when it is sent.
pub struct Message<'a> {
    pub notice: &'a Notice,
    /// As they are now. Only a webhook is given them.
    pub findings: Vec<Finding>,
    /// Where people reach the pages.
    pub public_url: Option<&'a str>,
    /// It is from `notify test`.
    pub is_test: bool,
}

impl Message<'_> {
    pub(crate) fn is_about_blindness(&self) -> bool {
        self.notice.cause == BLIND
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.notice.kind() == Kind::Closed
    }

    pub(crate) fn queued_at(&self) -> Time {
        self.notice.queued_at.map_or(Time::MIN, Time::from)
    }

    /// The same for each attempt.
    pub(crate) fn id(&self) -> String {
        let Notice { destination, cause, .. } = self.notice;
        format!(
            "msg_{}",
            event::digest(&[destination.as_bytes(), cause.as_bytes(), &self.queued_at().millis().to_be_bytes()])
        )
    }

    pub(crate) fn title(&self) -> String {
        match self.notice.kind() {
            Kind::Confirmed => format!("Confirmed: {}", self.notice.title),
            Kind::Closed if !self.is_about_blindness() => format!("Closed: {}", self.notice.title),
            _ => self.notice.title.clone(),
        }
    }

    pub(crate) fn body(&self) -> String {
        self.notice.lines.join("\n")
    }

    pub(crate) fn link(&self) -> Option<String> {
        let base = self.public_url?.trim_end_matches('/');
        Some(if self.is_about_blindness() || self.is_test {
            format!("{base}/")
        } else {
            format!("{base}/causes/{}", self.notice.cause)
        })
    }
}

/// Cuts a text to what a destination takes.
pub(crate) fn within(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
