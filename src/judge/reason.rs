//! The reasons for which a case fails or is held.

use crate::rabbitmq::{Action, Outcome};
use crate::topology::QueueName;

/// Why a case has its status. `report/verdict/sentences.rs` has the sentence for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    // These fail a case.
    WrongOutcome {
        expected: Outcome,
        observed: Outcome,
    },
    MissingQueue {
        queue: QueueName,
    },
    UnexpectedQueue {
        queue: QueueName,
    },
    WrongNumberOfCopies {
        queue: QueueName,
        copies: usize,
    },
    /// The queues of a `one_of` got this many copies between them.
    NotOneOf {
        queues: Vec<QueueName>,
        copies: usize,
    },
    /// An entry of `never` matches no queue of the topology, so it could never fail.
    NeverGuardsNothing {
        entry: QueueName,
    },
    /// After a step, the copy in `queue` carries another routing key than the step names.
    WrongRoutingKey {
        queue: QueueName,
        expected: String,
        observed: String,
    },
    /// The step's queue holds no copy to act on.
    NoCopy {
        queue: QueueName,
    },
    /// The step's queue has no setting by which its action moves a message.
    CopyStayed {
        queue: QueueName,
        action: Action,
    },
    /// The copy left a queue in which it had to stay.
    CopyLeft {
        queue: QueueName,
    },
    /// Something that a drill must show was otherwise.
    WrongFact {
        what: String,
        expected: String,
        observed: String,
    },

    // These hold a case.
    /// The result is a matter of chance. The text is that of the case's caveat.
    Caveat {
        text: String,
    },
    /// The ledger has no row for the case.
    RunStopped,
    NotSent,
    /// The message was sent, and the broker did not answer.
    AnswerUnknown,
    QueuesNotObserved,
    /// A copy arrived after a step, but its `x-death` header does not show that step as the cause.
    CauseNotInXDeath {
        queue: QueueName,
        action: Action,
    },
    /// A shortened TTL may have moved the copy before the step did.
    MayHaveExpired {
        queue: QueueName,
    },
    /// Somebody else disturbed the run.
    RunDisturbed,
    /// A case of `diff --prove` failed, which shows a fault in the model and not in the topology.
    ModelDisagrees,

    /// The text that came with a status given to `Verdict::add_decided`.
    Given {
        text: String,
    },
}
