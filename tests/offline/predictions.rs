//! What the model predicts for short-lived queues and for exchanges of plugins.
