//! No alteration of the clone turns a loss into a pass.
