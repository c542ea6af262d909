//! How a single publish ended, as far as its exit code tells.

use crate::exit::Exit;

/// How a single publish ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublishResult {
    Confirmed,
    Returned,
    Nacked,
    ChannelClosed,
    NoAnswer,
    /// Somebody else was using the queue, so not even a confirm means anything.
    Disturbed,
    /// The exchange or the queue was not ready, and nothing was sent.
    NotReady,
}

impl From<PublishResult> for Exit {
    fn from(result: PublishResult) -> Exit {
        match result {
            PublishResult::Confirmed => Exit::Accept,
            PublishResult::Returned => Exit::Unroutable,
            PublishResult::Nacked => Exit::Nack,
            PublishResult::ChannelClosed => Exit::ChannelError,
            PublishResult::NoAnswer => Exit::Unknown,
            PublishResult::Disturbed => Exit::Interference,
            PublishResult::NotReady => Exit::Setup,
        }
    }
}
