//! Set-ups that are unusual but healthy, and must not fail.
