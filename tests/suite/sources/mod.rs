//! Writes records as each source does.

pub mod aws;
pub mod kubernetes;
