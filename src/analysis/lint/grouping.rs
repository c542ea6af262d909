//! Groups the findings that have one root cause.
