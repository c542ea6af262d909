//! `check --update`.
