//! What recordings say that applications do in one vhost, beyond what they declare.

use super::{ObjectKey, Table};
use crate::source::Location;

#[derive(Clone, Debug, Default)]
pub struct Recorded {
    /// Each recording that has this vhost.
    pub recordings: Vec<Recording>,
    /// Replies to temporary queues and frameworks' own housekeeping are not among them.
    pub publishes: Vec<RecordedPublish>,
    pub consumed: Vec<ConsumedQueue>,
    /// The queues that last only as long as the client that declared them. They cause no finding.
    pub temporary_queues: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Recording {
    pub location: Location,
    /// If not, it may lack declarations and messages, and a verdict that rests on it is a hold.
    pub is_complete: bool,
}

/// One distinct message that an application sent.
#[derive(Clone, Debug)]
pub struct RecordedPublish {
    pub exchange: String,
    pub key: String,
    /// The positions of the key's words in which an id was replaced by an example. Real keys have
    /// other ids there.
    pub words_with_ids: Vec<usize>,
    /// The headers whose values were kept.
    pub headers: Table,
    /// The names of the other headers that the message had.
    pub headers_not_kept: Vec<String>,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct ConsumedQueue {
    pub queue: String,
    pub location: Location,
}

/// An exchange or a queue that an application expects to exist, since it declares it passively.
#[derive(Clone, Debug)]
pub struct Need {
    pub object: ObjectKey,
    pub location: Location,
}

impl Recorded {
    /// The recordings that may lack something.
    pub fn partial(&self) -> impl Iterator<Item = &Recording> {
        self.recordings
            .iter()
            .filter(|recording| !recording.is_complete)
    }

    pub(super) fn append(&mut self, other: &mut Recorded) {
        self.recordings.append(&mut other.recordings);
        self.publishes.append(&mut other.publishes);
        self.consumed.append(&mut other.consumed);
        self.temporary_queues.append(&mut other.temporary_queues);
    }
}
