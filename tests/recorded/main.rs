//! Replays answers recorded from real schedulers, so that plain `cargo test` holds `explain` to them.
//! tests/cluster/record.sh records them again.

mod autoscalers;
pub mod case;

use std::path::{Path, PathBuf};
use std::{env, fs};

use case::{Case, Tally};

#[test]
fn explain_gives_the_recorded_answers() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/recorded");
    let folder = env::var_os("SCHEDRIFT_TEST_REPLAY").map_or_else(|| sample.into(), PathBuf::from);
    replay(&folder);
}

/// `SCHEDRIFT_TEST_RECORD=FOLDER cargo test --test cluster devices_and_quotas` records these again.
#[test]
fn explain_gives_the_recorded_answers_on_devices_and_quotas() {
    replay(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/recorded-devices")));
}

fn replay(folder: &Path) {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut tally = Tally::default();
    for path in paths {
        if let Some(name) =
            path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json.gz"))
        {
            tally.check(name, &Case::read(&path));
        }
    }
    tally.assert_full_agreement();
}
