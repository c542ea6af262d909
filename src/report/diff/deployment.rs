//! What the import, the Operator, Terraform or an application would make of an edit.

use super::sentences::Sentence;
use crate::{
    analysis::diff::{Edit, EditKind},
    topology::{DeclaredBy, ObjectKey},
};

/// One way in which objects come to a broker.
pub struct Deployer {
    pub by: DeclaredBy,
    /// Of the section that lists its edits.
    pub heading: &'static str,
    pub in_json: &'static str,
}

pub const DEPLOYERS: [Deployer; 4] = [
    Deployer {
        by: DeclaredBy::Import,
        heading: "An import only adds. If the new file were imported over the old",
        in_json: "import",
    },
    Deployer {
        by: DeclaredBy::Operator,
        heading: "If the Topology Operator were given the new resources",
        in_json: "operator",
    },
    Deployer {
        by: DeclaredBy::Terraform,
        heading: "If Terraform applied this change",
        in_json: "terraform",
    },
    Deployer {
        by: DeclaredBy::Client,
        heading: "If the new applications met a broker that the old ones have used",
        in_json: "application",
    },
];

impl Sentence for Edit {
    fn sentence(&self) -> String {
        let object = &self.object;
        let fate = match (self.by, self.kind) {
            (
                DeclaredBy::Import | DeclaredBy::Elsewhere | DeclaredBy::Client,
                EditKind::Removal,
            ) => "would not be removed",
            (DeclaredBy::Import | DeclaredBy::Elsewhere, _) => "would keep its old settings",
            (DeclaredBy::Client, _) | (_, EditKind::Takeover) => {
                "would keep its old settings, and a declaration that contradicts them is refused"
            }
            (DeclaredBy::Operator, kind) => by_the_operator(object, kind),
            (DeclaredBy::Terraform, kind) => by_the_provider(object, kind),
        };
        format!("{object} {fate}")
    }
}

fn by_the_operator(object: &ObjectKey, kind: EditKind) -> &'static str {
    match (object, kind) {
        (ObjectKey::Queue(_), EditKind::Removal) => {
            "would be deleted with its messages, unless its deletionPolicy is retain"
        }
        (ObjectKey::Binding(_), _) => {
            "would be deleted if its resource is removed. A binding is immutable, so the webhook \
             refuses an edit of that resource"
        }
        (_, EditKind::Removal) => "would be deleted",
        (ObjectKey::Queue(_), _) => "is immutable, so the webhook refuses the edit",
        _ => "cannot be changed in place, so the webhook or the broker refuses the edit",
    }
}

fn by_the_provider(object: &ObjectKey, kind: EditKind) -> &'static str {
    match (object, kind) {
        (ObjectKey::Queue(_), EditKind::Removal) => "would be destroyed with its messages",
        (_, EditKind::Removal) => "would be destroyed",
        (ObjectKey::Queue(_), _) => {
            "would be destroyed and recreated. Its messages are lost, and the broker drops its bindings"
        }
        _ => "would be destroyed and recreated, and the broker drops its bindings",
    }
}
