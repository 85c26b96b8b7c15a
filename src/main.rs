//! schedrift: audits Kubernetes scheduling for drift. Each module uses only those listed before it in docs/architecture.md.

mod admit;
mod audit;
mod cel;
mod change;
mod cli;
mod collect;
mod drift;
mod explain;
mod format;
mod kinds;
mod model;
mod normalize;
mod policy;
mod provision;
mod render;
mod report;
mod run;
mod settle;
mod sim;
mod simulate;
#[cfg(test)]
mod testing;
mod trial;

/// An audit makes millions of small, short-lived values on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
