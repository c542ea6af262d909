//! Recognises a binary delay ladder by its structure.
