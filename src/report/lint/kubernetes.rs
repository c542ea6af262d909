//! The sentences for remarks about Kubernetes sources.

use super::wording::{Subject, Wording};
use crate::topology::formats::kubernetes::{KubernetesRemark, Point, Refusal, Wanted};

pub fn wording(subject: Subject, remark: &KubernetesRemark) -> Wording {
    let resource = match remark.name.as_str() {
        "" => format!("this {}", remark.kind),
        name => format!("the {} {name}", remark.kind),
    };
    match &remark.point {
        Point::Refused(refusal) => of_refusal(&resource, refusal),
        Point::IdentityRepeated { first } => Wording::new(
            format!(
                "{resource} has the name and namespace of the one at {first}, so to Kubernetes \
                 they are one object: the later replaces the earlier, or is refused"
            ),
            "give each its own metadata.name; if they are for different clusters, name a narrower path",
        ),
        Point::RepeatedInOtherFolder { first } => Wording::new(
            format!("{resource} stands at {first} too, and both folders are taken for one broker"),
            "if they are for different Kubernetes clusters, name a narrower path",
        ),
        Point::UnknownField { field, meant } => Wording::new(
            format!(
                "{resource} has the unknown field {field}; Kubernetes drops it, or with strict \
                 validation refuses the resource"
            ),
            match meant {
                Some(meant) => format!("name it {meant}"),
                None if field.contains("x-") => "move it into spec.arguments".to_owned(),
                None => "remove it, or correct its name or its indentation".to_owned(),
            },
        ),
        Point::KeyRepeated { key } => Wording::new(
            format!(
                "{resource} has the key {key} more than once; Kubernetes keeps the last, or with \
                 strict validation refuses the resource"
            ),
            "keep only the value that is meant",
        ),
        Point::SeparatorMissing => Wording::new(
            format!("{resource} is in the same document as the resource before it, which is lost"),
            "put a line with --- between them",
        ),
        Point::ValueIsComment { field } => Wording::new(
            format!("{field} of {resource} is empty, since # starts a comment in YAML"),
            r##"put the key in quotes: "#""##,
        ),
        Point::ValueReadOtherwise {
            field,
            written,
            read,
        } => Wording::new(
            format!("{field} of {resource} is written {written}, which Kubernetes reads as {read}"),
            format!(r#"write "{written}" for the text, or else {read}"#),
        ),
        Point::QueueTypeOverwritten => Wording::new(
            format!("the Operator overwrites the x-queue-type of {subject} with its spec.type"),
            "keep only one of the two",
        ),
        Point::DestinationTypeOmitted => Wording::new(
            format!(
                "{resource} has no destinationType, so the Operator binds to an exchange, and not \
                 to the queue of that name"
            ),
            "add destinationType: queue",
        ),
        Point::SuperStreamNameIgnored => Wording::new(
            format!("the Operator ignores spec.name of {resource}, and makes the {subject}"),
            "give metadata.name and spec.name the same value",
        ),
        Point::DefinitionsNotLoaded => Wording::new(
            "loadDefinition.enabled is false, so the broker does not load the definitions of these \
             values, which are read here all the same",
            "set it to true, unless other values do",
        ),
        Point::DurableAssumed => Wording::new(
            format!(
                "{subject} has no durable, and is taken to be durable; an Operator before 1.20 \
                 makes it transient, and it then stays so"
            ),
            "add durable: true",
        ),
        Point::UserNameUnknown { secret, called } => {
            of_unknown_name(&resource, secret.as_deref(), called)
        }
        Point::UserNotFound { user } => Wording::new(
            format!("{resource} refers to the User {user}, which is not among the sources"),
            "add the file that has the User, or correct userReference",
        ),
        Point::AccessUnread => Wording::new(
            format!(
                "{resource} was not read, since it is a template, is encrypted or is patched; \
                 what users may do is not known in full"
            ),
            "render it, decrypt it or pass --var, if permissions are to be checked",
        ),
        Point::AddressUnknown { secret } => Wording::new(
            format!(
                "it is not known where {subject} connects, since the sources have no readable URI \
                 in the Secret {secret}"
            ),
            "add a Secret of that name to the sources; its URIs need no login",
        ),
    }
}

fn of_unknown_name(resource: &str, secret: Option<&str>, called: &str) -> Wording {
    match secret {
        Some(secret) => Wording::new(
            format!(
                "{resource} is called {called} here, since the sources have no readable username \
                 in the Secret {secret}"
            ),
            "add a Secret of that name to the sources; it needs no password",
        ),
        None => Wording::new(
            format!("{resource} is called {called} here, since the Operator makes up its name"),
            format!(r#"write user = "{called}" in a case"#),
        ),
    }
}

fn of_refusal(resource: &str, refusal: &Refusal) -> Wording {
    let refused = |why: String, fix: String| {
        Wording::new(format!("Kubernetes refuses {resource}: {why}"), fix)
    };
    let fails = |why: String, fix: String| {
        Wording::new(
            format!("the Operator makes nothing of {resource}: {why}"),
            fix,
        )
    };
    match refusal {
        Refusal::UnknownKind { meant } => refused(
            "the group rabbitmq.com has no such kind".to_owned(),
            match meant {
                Some(meant) => format!("write kind: {meant}"),
                None => "correct its kind".to_owned(),
            },
        ),
        Refusal::WrongVersion { served } => refused(
            "the Operator does not serve its apiVersion".to_owned(),
            format!("write apiVersion: {served}"),
        ),
        Refusal::InvalidName => refused(
            "its metadata.name is no DNS name".to_owned(),
            "use only small letters, digits, - and . there; spec.name may be any name".to_owned(),
        ),
        Refusal::FieldMissing { field } => {
            refused(format!("it has no {field}"), format!("add {field}"))
        }
        Refusal::WrongType { field, wanted } => {
            let (shape, fix) = match wanted {
                Wanted::Text => ("text".to_owned(), "put the value in quotes"),
                Wanted::Flag => ("true or false".to_owned(), "write it without quotes"),
                Wanted::Integer => ("a whole number".to_owned(), "write it without quotes"),
                Wanted::Texts => (
                    "a list of texts".to_owned(),
                    "write a list, with each value in quotes",
                ),
                Wanted::Map => ("a map".to_owned(), "write each member as key: value"),
                Wanted::OneOf(choices) => (
                    format!("one of {}", choices.join(", ")),
                    "write one of those",
                ),
            };
            refused(format!("{field} must be {shape}"), fix.to_owned())
        }
        Refusal::NeedsOneOf { one, other } => refused(
            format!("it needs exactly one of {one} and {other}"),
            "set one, and not the other".to_owned(),
        ),
        Refusal::PartitionsDiffer { partitions, keys } => fails(
            format!("partitions is {partitions}, and the number of routingKeys is {keys}"),
            format!("write partitions: {keys}"),
        ),
        Refusal::NamespaceNotAllowed { namespace, cluster } => fails(
            format!("the cluster at {cluster} does not allow the namespace {namespace}"),
            format!(
                "add {namespace} to the cluster's annotation rabbitmq.com/topology-allowed-namespaces"
            ),
        ),
    }
}
