//! `explain` against the real scheduler, on seeded random clusters.

use std::env;
use std::ops::Range;
use std::path::Path;

use crate::case::Tally;
use crate::generate::{Dice, Generator, Scenario, Theme};
use crate::harness::ControlPlane;
use crate::oracle;

const PROBES: usize = 50;

#[test]
fn explain_gives_the_real_schedulers_answers() {
    compare(&ControlPlane::start(), "", 1000..1021, |seed| {
        Generator::new(Dice::new(seed)).scenario(PROBES)
    });
}

#[test]
fn explain_gives_the_real_answers_on_devices_and_quotas() {
    let plane = ControlPlane::start();
    if plane.minor() < 34 {
        return eprintln!("skipped: {} does not allocate devices", plane.version);
    }
    compare(&plane, "devices-", 1000..1006, |seed| {
        let themes = [&[Theme::Resources][..], &[Theme::Preemption], &[Theme::Admission]];
        Generator::new(Dice::only(seed, themes[seed as usize % 3])).scenario_with_devices(PROBES)
    });
}

/// These features are on by default from 1.36 and 1.37. The newest server that can be installed has them behind gates.
#[test]
fn explain_gives_the_real_answers_on_shared_and_tainted_devices() {
    let gates = ["DRAConsumableCapacity", "DRAPartitionableDevices", "DRADeviceTaints"];
    compare(&ControlPlane::start_with_gates("1.34", &gates), "shared-", 1000..1006, |seed| {
        Generator::new(Dice::only(seed, &[Theme::Resources])).scenario_with_shared_devices(PROBES)
    });
}

fn compare(
    plane: &ControlPlane,
    family: &str,
    usual: Range<u64>,
    scenario: impl Fn(u64) -> Scenario,
) {
    let mut tally = Tally::default();
    for seed in seeds().unwrap_or(usual) {
        let case = oracle::record(plane, scenario(seed));
        let name = format!("1.{}-{family}{seed}", plane.minor());
        assert!(case.probes.len() >= PROBES * 3 / 4, "{name}: too many probes had no answer");
        if let Some(folder) = env::var_os("SCHEDRIFT_TEST_RECORD") {
            case.write(&Path::new(&folder).join(format!("{name}.json.gz")));
        }
        tally.check(&name, &case);
    }
    tally.assert_full_agreement();
}

pub fn seeds() -> Option<Range<u64>> {
    let text = env::var("SCHEDRIFT_TEST_SEEDS").ok()?;
    let ends =
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    Some(ends.expect("SCHEDRIFT_TEST_SEEDS is a range, such as 0..50"))
}
