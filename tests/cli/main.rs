//! Tests of the binary as its users run it, with a module for each topic.

mod autoscalers;
mod change;
mod config;
mod docs;
mod drift;
mod explain;
mod files;
mod frame;
mod installation;
mod layers;
mod live;
mod objects;
mod policy;
mod reports;
mod risks;
mod snapshot;
mod support;
