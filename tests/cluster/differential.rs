//! `explain` against the real scheduler, on seeded random clusters.

use std::env;
use std::ops::Range;
use std::path::Path;

use crate::case::Tally;
use crate::generate::{Dice, Generator};
use crate::harness::ControlPlane;
use crate::oracle;

const PROBES: usize = 50;

#[test]
fn explain_gives_the_real_schedulers_answers() {
    let plane = ControlPlane::start();
    let mut tally = Tally::default();
    for seed in seeds() {
        let scenario = Generator::new(Dice::new(seed)).scenario(PROBES);
        let case = oracle::record(&plane, scenario);
        let name = format!("1.{}-{seed}", plane.minor());
        assert!(case.probes.len() >= PROBES * 3 / 4, "{name}: too many probes had no answer");
        if let Some(folder) = env::var_os("SCHEDRIFT_TEST_RECORD") {
            case.write(&Path::new(&folder).join(format!("{name}.json.gz")));
        }
        tally.check(&name, &case);
    }
    tally.assert_full_agreement();
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SCHEDRIFT_TEST_SEEDS") else { return 1000..1021 };
    let ends =
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    ends.expect("SCHEDRIFT_TEST_SEEDS is a range, such as 0..50")
}
