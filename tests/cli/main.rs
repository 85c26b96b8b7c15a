//! Tests of the binary as its users run it, with a module for each topic.

mod config;
mod drift;
mod explain;
mod frame;
mod installation;
mod live;
mod support;
