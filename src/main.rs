//! schedrift: audits Kubernetes scheduling for drift. Each module uses only those listed before it in docs/architecture.md.

mod admit;
mod audit;
mod cli;
mod collect;
mod drift;
mod explain;
mod format;
mod model;
mod normalize;
mod report;
mod sim;
#[cfg(test)]
mod testing;

fn main() -> std::process::ExitCode {
    cli::main()
}
