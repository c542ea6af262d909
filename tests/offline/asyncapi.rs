//! Tests of asyncapi.
