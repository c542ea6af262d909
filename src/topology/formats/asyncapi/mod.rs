//! Reads the messages that an AsyncAPI document describes.
