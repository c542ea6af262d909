//! Sentences about permissions.

use super::{
    declarations::after_refusal,
    wording::{Subject, Wording},
};
use crate::{analysis::lint::permissions::PermissionProblem, text::shown};

pub fn wording(subject: Subject, problem: &PermissionProblem) -> Wording {
    match problem {
        PermissionProblem::Malformed { by, right, pattern } => Wording::new(
            format!(
                "RabbitMQ refuses the {subject}: its {right} pattern {pattern} is not a regular \
                 expression; {}",
                after_refusal(*by)
            ),
            "correct it; .* matches every name",
        ),
        PermissionProblem::UserUndeclared { by } => Wording::new(
            format!(
                "the {subject} is for a user that no source lists; unless the broker has that user \
                 already, {}",
                after_refusal(*by)
            ),
            "declare the user, or correct the name",
        ),
        PermissionProblem::Unreadable => Wording::new(
            format!("bindings lead to {subject}, and no user may read it"),
            "add it to the read permission of its consumer's user",
        ),
        PermissionProblem::Unwritable => Wording::new(
            format!("{subject} has bindings, and no user may write to it"),
            "add it to the write permission of its publisher's user",
        ),
        PermissionProblem::NoKeyWritable {
            user,
            pattern,
            binding_key,
        } => Wording::new(
            format!(
                "no user may write any key that {subject} routes: the topic permission of user \
                 {user} is {}, and the bindings take keys such as {}",
                shown(pattern),
                shown(binding_key)
            ),
            "correct the topic permission. It is a regular expression over routing keys, which have \
             dots where an MQTT topic has slashes",
        ),
    }
}
