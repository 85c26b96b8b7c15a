//! Reading a live cluster, against scripted servers.

mod access;
mod discovery;
mod faults;
mod login;
mod server;
mod watch;
