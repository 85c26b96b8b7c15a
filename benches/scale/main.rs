//! Times the binary on a synthetic cluster, beside the real scheduler. docs/performance.md has the method.

mod admission;
mod autoscalers;
mod bench;
mod cliffs;
mod devices;
mod everyday;
mod fleet;
mod growth;
#[path = "../../tests/cluster/harness/mod.rs"]
pub mod harness;
mod many_clusters;
mod peers;
mod repository;
mod watch;

use std::cell::LazyCell;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use bench::{Bench, Failure};
use fleet::Shape;
use harness::ControlPlane;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench scale --")]
struct Options {
    /// What to measure [default: everything]
    cases: Vec<Case>,
    /// The cluster's size; it runs 30 pods for each node
    #[arg(long, default_value_t = 1000, value_parser = hundreds)]
    nodes: usize,
    /// Leave out whatever needs a real control plane
    #[arg(long)]
    alone: bool,
    /// Another build to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_schedrift"))]
    bin: PathBuf,
    /// An earlier build to time in turn on each command; it makes the snapshots, which later builds can read
    #[arg(long, value_name = "FILE")]
    beside: Option<PathBuf>,
    /// Keep the best of this many runs, or of fewer if they are slow
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Give up on a command after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    limit: u64,
    /// Cargo passes this to every benchmark
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// Those that start a control plane come last, so that it disturbs none of the others.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Case {
    /// A snapshot from a JSON and from a YAML dump
    Read,
    /// Two snapshots, with and without drift that reaches every workload
    Audit,
    /// A change to one workload, beside `diff`
    Change,
    /// One workload, from process start to exit
    Explain,
    /// Every loss, and a pool shrunk, each beside an audit
    Risks,
    /// One edited values file among 200 releases, beside helm rendering all
    Repository,
    /// 50 clusters of 200 nodes as a fleet, beside one after another
    Fleet,
    /// One Deployment with two replicas for each node
    Replicas,
    /// No two pods alike
    DistinctPods,
    /// No two pods alike, and each a workload of its own
    BarePods,
    /// 500 drifts at once
    Drifts,
    /// A full cluster, in which every placement preempts
    Preemption,
    /// `survives: node` for every workload
    SurvivesNode,
    /// Seven scenarios of much drift or many claims, each at one size and at ten times that
    Growth,
    /// An audit with 20 NodePools and 800 instance types, beside one without
    Autoscalers,
    /// An audit with 50 admission policies, beside one without
    Admission,
    /// A pod with a claim for each node of eight devices, beside the real scheduler
    Devices,
    /// Time a pod for five shapes of workload, beside the real scheduler
    Place,
    /// A live snapshot, beside kubectl
    Live,
    /// The delay, the idle cost and the memory of `watch`
    Watch,
}

fn main() -> Result<ExitCode, Failure> {
    let options = Options::parse();
    let bench = Bench::new(&options)?;
    let plane = LazyCell::new(|| peers::loaded_control_plane(options.nodes));
    let plane = || (!options.alone).then(|| &*plane);
    let (pods, cores) = (bench.nodes * fleet::PODS_PER_NODE, std::thread::available_parallelism()?);
    println!("{} nodes, {pods} pods, {cores} cores", bench.nodes);

    let mut code = ExitCode::SUCCESS;
    let wanted = |case: &&Case| options.cases.is_empty() || options.cases.contains(case);
    for case in Case::value_variants().iter().filter(wanted) {
        let outcome = match case {
            Case::Read => everyday::read(&bench),
            Case::Audit => everyday::audit(&bench),
            Case::Change => everyday::change(&bench),
            Case::Explain => everyday::explain(&bench),
            Case::Risks => everyday::risks(&bench),
            Case::Repository => repository::audit(&bench),
            Case::Fleet => many_clusters::audit(&bench),
            Case::Replicas => cliffs::replicas(&bench),
            Case::DistinctPods => cliffs::distinct_pods(&bench),
            Case::BarePods => cliffs::bare_pods(&bench),
            Case::Drifts => cliffs::drifts(&bench),
            Case::Preemption => cliffs::preemption(&bench),
            Case::Autoscalers => autoscalers::audit(&bench),
            Case::Admission => admission::audit(&bench),
            Case::SurvivesNode => cliffs::survives_node(&bench),
            Case::Devices => devices::place(&bench, options.alone),
            Case::Growth => growth::growth(&bench),
            Case::Place => compare_placement(&bench, plane),
            Case::Live => plane().map_or(Ok(()), |plane| peers::live(&bench, plane)),
            Case::Watch => plane().map_or(Ok(()), |plane| watch::measure(&bench, plane)),
        };
        if let Err(failure) = outcome {
            println!("{case:?} failed: {failure}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

fn compare_placement<'a>(
    bench: &Bench,
    plane: impl Fn() -> Option<&'a ControlPlane>,
) -> Result<(), Failure> {
    let ours = Shape::ALL.into_iter().map(|shape| everyday::placement(bench, shape));
    let ours: Vec<_> = ours.collect::<Result<_, _>>()?;
    let real = plane().map(peers::placement);
    for (index, (shape, ours)) in Shape::ALL.into_iter().zip(ours).enumerate() {
        let beside = real.map(|real| {
            let real = real[index];
            format!("   kube-scheduler {:.0} µs, {:.0} times as long", real * 1e6, real / ours)
        });
        let work = format!("placing a pod, {}", shape.name());
        println!("{work:36}{:9.1} µs{}", ours * 1e6, beside.unwrap_or_default());
    }
    Ok(())
}

/// The cases count on whole rounds of pools, shapes and replica counts.
fn hundreds(text: &str) -> Result<usize, &'static str> {
    let is_whole = |nodes: &usize| *nodes > 0 && nodes.is_multiple_of(100);
    text.parse().ok().filter(is_whole).ok_or("not a multiple of 100")
}
