//! The sentences for remarks about Terraform sources.

use super::wording::{Subject, Wording};
use crate::topology::formats::terraform::TerraformRemark;

pub fn wording(_subject: Subject, remark: &TerraformRemark) -> Wording {
    match *remark {}
}
