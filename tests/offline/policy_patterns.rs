//! Which objects a policy's pattern takes.
