//! The folder of inputs, the stopwatch, and the lines of the table.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Options, fleet};

/// Changes one object of the synthetic cluster.
pub type Edit = fn(&mut Value);

/// A command that has taken this long in all is not run again.
const ENOUGH: Duration = Duration::from_secs(6);
const TIMED_OUT: i32 = 124;

pub struct Bench {
    pub nodes: usize,
    pub binary: PathBuf,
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
        Ok(Self { nodes, binary, folder, runs, limit_seconds, snapshots: RefCell::default() })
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
        let arguments = format!("snapshot --from scratch.json --output-file {name}.json");
        self.run_once(self.schedrift(&arguments), &[0])?;
        Ok(fs::remove_file(self.folder.join("scratch.json"))?)
    }

    /// Times schedrift. It must end with one of these exit codes.
    pub fn measure(&self, arguments: &str, exits: &[i32]) -> Result<Cost, Failure> {
        eprintln!("  schedrift {arguments}");
        self.measure_command(|| self.schedrift(arguments), exits)
    }

    /// `command` must start from [`Bench::under_stopwatch`].
    pub fn measure_command(
        &self,
        command: impl Fn() -> Command,
        exits: &[i32],
    ) -> Result<Cost, Failure> {
        let start = Instant::now();
        let mut best = self.run_once(command(), exits)?;
        for _ in (1..self.runs).take_while(|_| start.elapsed() < ENOUGH) {
            let next = self.run_once(command(), exits)?;
            best.seconds = best.seconds.min(next.seconds);
            best.mebibytes = best.mebibytes.max(next.mebibytes);
        }
        Ok(best)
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

    fn schedrift(&self, arguments: &str) -> Command {
        let mut command = self.under_stopwatch();
        command.arg(&self.binary).args(arguments.split(' '));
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
    pub fn print(self, work: &str) {
        println!("{work:64}{:9.3} s{:7.0} MiB", self.seconds, self.mebibytes);
    }
}

/// A quick wrong answer must not become a figure.
pub fn ensure(what: &str, found: usize, expected: usize) -> Result<(), Failure> {
    match found == expected {
        true => Ok(()),
        false => Err(format!("{found} {what}, not {expected}").into()),
    }
}
