//! `watch` on a real API server: how soon it reports, what it costs at rest, and what churn does to its memory.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::json;

use crate::bench::{Bench, Failure, print_beside};
use crate::fleet::{POOLS, Shape, Workload};
use crate::harness::{ControlPlane, User, Watcher, path_of};

const CHURN_PER_NODE: usize = 100;
/// Long enough for every watch to be renewed several times.
const REST_SECONDS_PER_NODE: f64 = 0.18;
/// One delay can be half as long again as the next, so a median needs many.
const DELAYS: usize = 21;
const HARM: &str = "team-0/Deployment/picky-0";

pub fn measure(bench: &Bench, plane: &ControlPlane) -> Result<(), Failure> {
    // It needs one small pool, so that the API server's work on the change is not what is timed.
    let mut picky = Workload::new("picky", 0, Shape::Plain, 3);
    picky.spec["template"]["spec"]["nodeSelector"] = json!({"disk": "ssd"});
    let label = |disk: Option<&str>| {
        for node in (0..bench.nodes).step_by(POOLS) {
            let change = json!({"metadata": {"labels": {"disk": disk}}});
            plane.api.patch(&format!("/api/v1/nodes/node-{node}"), &change);
        }
    };
    label(Some("ssd"));
    plane.api.create(&picky.deployment());
    let baseline = plane.path("baseline.json").display().to_string();
    let mut snapshot = plane.client(bench.snapshot_maker());
    let status = snapshot.args(["snapshot", "--output-file", &baseline]).status()?;
    status.success().then_some(()).ok_or("the snapshot failed")?;

    let watch = |binary| Watcher::start(plane.client(binary), &format!("--baseline {baseline}"));
    let earlier = bench.earlier.as_ref().map(|binary| delays(&mut watch(binary), &label));
    let mut watcher = watch(&bench.binary);
    let first_memory = mebibytes(&watcher)?;
    let own = delays(&mut watcher, &label);
    let (median, longest) = (own[DELAYS / 2], own[DELAYS - 1]);
    let work = "watch, from a pool's last relabelled node to the finding";
    println!("{work:64}{median:9.3} s median, {longest:.3} s at most");
    if let Some(earlier) = earlier {
        print_beside(earlier[DELAYS / 2], median);
    }

    label(Some("hdd"));
    let audit = |binary: &Path| {
        let mut command = bench.under_stopwatch();
        command.env("KUBECONFIG", plane.kubeconfig(User::Admin));
        command.arg(binary).args(["audit", "--baseline", &baseline]);
        command
    };
    bench.measure_builds(audit, &[1])?.print("a fresh audit of the same change, live");
    watcher.expect("opened", &format!(r#""fails":true,"workload":"{HARM}""#));
    label(Some("ssd"));
    until_the_harm_is_gone(&mut watcher);

    let rest = Duration::from_secs_f64(bench.nodes as f64 * REST_SECONDS_PER_NODE);
    let before = processor_seconds(&watcher)?;
    thread::sleep(rest);
    let share = (processor_seconds(&watcher)? - before) / rest.as_secs_f64();
    println!("{:64}{:9.2} % of a core", format!("watch, idle for {rest:.0?}"), share * 100.0);

    let pods = bench.nodes * CHURN_PER_NODE;
    eprintln!("  {pods} pods come and go");
    churn(plane, pods, bench.nodes);
    label(Some("hdd"));
    watcher.expect("opened", &format!(r#""fails":true,"workload":"{HARM}""#));
    let (last_memory, lists) = (mebibytes(&watcher)?, watcher.metric("watch_lists_total"));
    println!("{:64}{first_memory:18.0} MiB", "watch, after the first list");
    println!(
        "{:64}{last_memory:18.0} MiB",
        format!("watch, after {pods} pods came and went, and {lists} lists")
    );
    drop(watcher);
    label(None);
    plane.api.delete(&path_of(&picky.deployment()));
    Ok(())
}

/// The seconds from a harmful label to its finding. The shortest comes first.
fn delays(watcher: &mut Watcher, label: &dyn Fn(Option<&str>)) -> [f64; DELAYS] {
    let mut delays = std::array::from_fn(|_| {
        label(Some("hdd"));
        let changed = Instant::now();
        watcher.expect("opened", &format!(r#""fails":true,"workload":"{HARM}""#));
        let delay = changed.elapsed().as_secs_f64();
        label(Some("ssd"));
        until_the_harm_is_gone(watcher);
        delay
    });
    delays.sort_by(f64::total_cmp);
    delays
}

/// Other findings may stay: the pods that an earlier case left Pending count as stranded after a while.
fn until_the_harm_is_gone(watcher: &mut Watcher) {
    watcher.until("the finding to close", |watcher| {
        watcher.open.values().all(|it| it["workload"] != HARM || it["fails"] == false)
    });
}

fn churn(plane: &ControlPlane, pods: usize, nodes: usize) {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|number| *number < pods) {
            // A new workload for every ten pods, as Jobs would make.
            let mut pod = Workload::new("brief", number / 10, Shape::Plain, 0).pod(number);
            pod["spec"]["nodeName"] = format!("node-{}", number % nodes).into();
            plane.api.create(&pod);
            plane.api.delete(&path_of(&pod));
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

/// The supervisor and its worker.
fn processes(watcher: &Watcher) -> Result<Vec<String>, Failure> {
    let own = watcher.process.id();
    let children = fs::read_to_string(format!("/proc/{own}/task/{own}/children"))?;
    Ok(children.split_whitespace().map(str::to_owned).chain([own.to_string()]).collect())
}

fn mebibytes(watcher: &Watcher) -> Result<f64, Failure> {
    let mut kibibytes = 0.0;
    for process in processes(watcher)? {
        let status = fs::read_to_string(format!("/proc/{process}/status"))?;
        let resident =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        kibibytes += resident.ok_or("no VmRSS")?.trim().parse::<f64>()?;
    }
    Ok(kibibytes / 1024.0)
}

fn processor_seconds(watcher: &Watcher) -> Result<f64, Failure> {
    let mut hundredths = 0.0;
    for process in processes(watcher)? {
        let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
        // After the name, which may hold spaces: user time and system time.
        for field in stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2) {
            hundredths += field.parse::<f64>()?;
        }
    }
    Ok(hundredths / 100.0)
}
