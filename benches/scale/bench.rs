//! The folder of inputs, the stopwatch, and the lines of the table.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Options, fleet};

/// Changes one object of the synthetic cluster.
pub type Edit = fn(&mut Value);

/// A command that has taken this long in all is not run again. Two builds are compared for at least this long.
const ENOUGH: Duration = Duration::from_secs(6);
const TIMED_OUT: i32 = 124;

pub struct Bench {
    pub nodes: usize,
    pub binary: PathBuf,
    /// The build to compare it with.
    pub earlier: Option<PathBuf>,
    folder: PathBuf,
    runs: usize,
    limit_seconds: u64,
    snapshots: RefCell<HashSet<String>>,
}

/// The shortest time and the highest peak memory of some runs.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    mebibytes: f64,
}

/// Why a case has no figure.
pub type Failure = Box<dyn std::error::Error>;

impl Bench {
    pub fn new(options: &Options) -> io::Result<Self> {
        let &Options { nodes, runs, limit: limit_seconds, .. } = options;
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("scale-{nodes}"));
        fs::create_dir_all(&folder)?;
        eprintln!("Inputs stay in {}", folder.display());
        let binary = options.bin.canonicalize()?;
        let earlier = options.beside.as_deref().map(Path::canonicalize).transpose()?;
        Ok(Self {
            nodes,
            binary,
            earlier,
            folder,
            runs,
            limit_seconds,
            snapshots: RefCell::default(),
        })
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        fs::write(self.folder.join(name), text)
    }

    pub fn read(&self, name: &str) -> io::Result<String> {
        fs::read_to_string(self.folder.join(name))
    }

    /// Writes a List as kubectl would, in YAML or JSON by the name's ending, and gives its MiB.
    pub fn list(&self, name: &str, items: impl Iterator<Item = Value>) -> Result<u64, Failure> {
        let mut out = BufWriter::new(File::create(self.folder.join(name))?);
        if name.ends_with(".yaml") {
            writeln!(out, "apiVersion: v1\nitems:")?;
            for item in items {
                out.write_all(serde_saphyr::to_string(&[item])?.as_bytes())?;
            }
            writeln!(out, "kind: List")?;
        } else {
            write!(out, r#"{{"apiVersion": "v1", "items": ["#)?;
            for (index, item) in items.enumerate() {
                out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
                serde_json::to_writer_pretty(&mut out, &item)?;
            }
            writeln!(out, r#"], "kind": "List"}}"#)?;
        }
        Ok(out.into_inner()?.metadata()?.len() >> 20)
    }

    /// Makes NAME.json, a snapshot of the cluster after the edits, unless this run already has.
    pub fn snapshot(&self, name: &str, edits: &[Edit]) -> Result<(), Failure> {
        if !self.snapshots.borrow_mut().insert(name.to_owned()) {
            return Ok(());
        }
        let edited = fleet::cluster(self.nodes).map(|mut object| {
            edits.iter().for_each(|edit| edit(&mut object));
            object
        });
        self.list("scratch.json", edited)?;
        self.snapshot_of("scratch.json", name)?;
        Ok(fs::remove_file(self.folder.join("scratch.json"))?)
    }

    /// Makes NAME.json from a dump.
    pub fn snapshot_of(&self, dump: &str, name: &str) -> Result<(), Failure> {
        let arguments = format!("snapshot --from {dump} --output-file {name}.json");
        self.run_once(self.command(self.snapshot_maker(), &arguments), &[0]).map(drop)
    }

    /// The build whose snapshots both can read.
    pub fn snapshot_maker(&self) -> &Path {
        self.earlier.as_ref().unwrap_or(&self.binary)
    }

    /// Times schedrift. It must end with one of these exit codes.
    pub fn measure(&self, arguments: &str, exits: &[i32]) -> Result<Cost, Failure> {
        eprintln!("  schedrift {arguments}");
        self.measure_builds(|binary| self.command(binary, arguments), exits)
    }

    /// Times the command that runs a build. The earlier build takes turns with it, since the machine's speed wanders.
    pub fn measure_builds(
        &self,
        command: impl Fn(&Path) -> Command,
        exits: &[i32],
    ) -> Result<Cost, Failure> {
        let Some(earlier) = &self.earlier else {
            return self.measure_command(|| command(&self.binary), exits);
        };
        let (start, mut theirs, mut ours) = (Instant::now(), Vec::new(), Vec::new());
        while ours.len() < self.runs || start.elapsed() < ENOUGH {
            // It fails on what it does not have yet.
            let mut quiet = command(earlier);
            quiet.stderr(Stdio::null());
            theirs.extend(self.run_once(quiet, exits).ok());
            ours.push(self.run_once(command(&self.binary), exits)?);
        }
        let ours = Cost::best_of(&ours);
        if !theirs.is_empty() {
            print_beside(Cost::best_of(&theirs).seconds, ours.seconds);
        }
        Ok(ours)
    }

    /// `command` must start from [`Bench::under_stopwatch`].
    pub fn measure_command(
        &self,
        command: impl Fn() -> Command,
        exits: &[i32],
    ) -> Result<Cost, Failure> {
        let (start, mut runs) = (Instant::now(), Vec::new());
        while runs.is_empty() || (runs.len() < self.runs && start.elapsed() < ENOUGH) {
            runs.push(self.run_once(command(), exits)?);
        }
        Ok(Cost::best_of(&runs))
    }

    /// GNU time, which knows the peak memory, waiting for a program and its arguments.
    pub fn under_stopwatch(&self) -> Command {
        let mut command = Command::new("time");
        command.current_dir(&self.folder).args(["--quiet", "--format=%M", "--output=peak"]);
        command.args(["timeout", &self.limit_seconds.to_string()]);
        command
    }

    /// What the last command printed.
    pub fn report(&self) -> Result<Value, Failure> {
        Ok(serde_json::from_reader(BufReader::new(File::open(self.folder.join("stdout"))?))?)
    }

    pub fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = self.under_stopwatch();
        command.arg(program).args(arguments.split(' '));
        command
    }

    fn run_once(&self, mut command: Command, exits: &[i32]) -> Result<Cost, Failure> {
        command.stdout(File::create(self.folder.join("stdout"))?);
        let start = Instant::now();
        let status = command.status().map_err(|error| format!("cannot run GNU time: {error}"))?;
        let seconds = start.elapsed().as_secs_f64();
        match status.code() {
            Some(code) if exits.contains(&code) => {}
            Some(TIMED_OUT) => return Err(format!("not done in {} s", self.limit_seconds).into()),
            _ => return Err(format!("{status} from {command:?}").into()),
        }
        let kibibytes: f64 = fs::read_to_string(self.folder.join("peak"))?.trim().parse()?;
        Ok(Cost { seconds, mebibytes: kibibytes / 1024.0 })
    }
}

impl Cost {
    fn best_of(runs: &[Self]) -> Self {
        Self {
            seconds: runs.iter().map(|run| run.seconds).fold(f64::INFINITY, f64::min),
            mebibytes: runs.iter().map(|run| run.mebibytes).fold(0.0, f64::max),
        }
    }

    pub fn print(self, work: &str) {
        println!("{work:64}{:9.3} s{:7.0} MiB", self.seconds, self.mebibytes);
    }
}

pub fn print_beside(earlier: f64, seconds: f64) {
    let times = seconds / earlier;
    println!("    {seconds:.3} s, {times:.2} times the {earlier:.3} s of the earlier build");
}

/// A quick wrong answer must not become a figure.
pub fn ensure(what: &str, found: usize, expected: usize) -> Result<(), Failure> {
    match found == expected {
        true => Ok(()),
        false => Err(format!("{found} {what}, not {expected}").into()),
    }
}
