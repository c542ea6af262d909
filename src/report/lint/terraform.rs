//! The sentences for remarks about Terraform sources.

use super::wording::{Subject, Wording};
use crate::topology::formats::terraform::TerraformRemark;

/// A remark names its resource itself, since it holds for every object that the resource declares.
pub fn wording(_subject: Subject, remark: &TerraformRemark) -> Wording {
    match remark {
        TerraformRemark::MissingArgument { resource, argument } => Wording::new(
            format!("Terraform refuses {resource}: the provider requires `{argument}`"),
            format!("Add `{argument}`"),
        ),
        TerraformRemark::UnknownArgument { resource, argument } => Wording::new(
            format!("Terraform refuses {resource}: the provider has no `{argument}` there"),
            "Correct its name or its place, or remove it",
        ),
        TerraformRemark::BothArguments { resource } => Wording::new(
            format!("Terraform refuses {resource}: it has both `arguments` and `arguments_json`"),
            "Put all the arguments into `arguments_json`",
        ),
        TerraformRemark::SentAsText { resource, argument } => Wording::new(
            format!(
                "{resource} has a number or a bool for `{argument}`, but the provider sends \
                 `arguments` as strings, so it matches only a header that is a string"
            ),
            "Use `arguments_json = jsonencode({ ... })`, or quote the value if a string is meant",
        ),
        TerraformRemark::OddDestinationType { resource } => Wording::new(
            format!(
                "the `destination_type` of {resource} is neither `queue` nor `exchange`, so the \
                 provider binds to an exchange"
            ),
            "Write `queue` or `exchange`, in lower case",
        ),
        TerraformRemark::KeyRepeated { key } => Wording::new(
            format!("a map has the key `{key}` twice, and Terraform keeps only the last value"),
            "Remove one of them, or give it another key",
        ),
        TerraformRemark::UnknownProvider { source } => Wording::new(
            format!(
                "routeproof does not know the provider {source}, and reads its resources as those \
                 of cyrilgdn/rabbitmq"
            ),
            "Compare `routeproof export` with what the provider declares",
        ),
        TerraformRemark::ModuleNotRead { module } => Wording::new(
            format!(
                "{module} is remote and was not read; its source is for another provider, so it is \
                 taken to declare nothing on the broker"
            ),
            "Give the call a `providers` argument without rabbitmq, or lint a plan",
        ),
        TerraformRemark::VariableFileNotRead { variable, .. } => Wording::new(
            format!(
                "the default of the variable `{variable}` was used, since Terraform reads this \
                 file only with -var-file"
            ),
            "Pass the value with --var, link the file to a name that ends in .auto.tfvars, or lint \
             a plan",
        ),
    }
}
