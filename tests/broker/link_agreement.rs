//! Tests of link_agreement.
