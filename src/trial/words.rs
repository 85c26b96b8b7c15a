//! Amounts and topology keys as people say them.

use crate::model::Sym;
use crate::model::well_known::{CPU, HOSTNAME, REGION};
use crate::sim::quantity_of;

const MEBI: i64 = 1 << 20;

/// Short rather than exact: bytes are rounded up to a whole Mi, or a tenth of a Gi.
pub fn amount(resource: Sym, amount: i64) -> String {
    let is_bytes = ["memory", "ephemeral-storage"].contains(&resource.as_str())
        || resource.starts_with("hugepages-");
    let mebis = (amount + MEBI - 1) / MEBI;
    match amount {
        _ if resource == *CPU => quantity_of(resource, amount).to_string(),
        _ if !is_bytes || amount < MEBI => amount.to_string(),
        _ if mebis % 1024 == 0 => format!("{}Gi", mebis / 1024),
        _ if mebis < 10 * 1024 => format!("{mebis}Mi"),
        _ => {
            let tenths = (mebis * 10 + 1023) / 1024;
            format!("{}Gi", tenths as f64 / 10.0)
        }
    }
}

/// What one domain of a topology key is called.
pub fn domain(key: Sym) -> &'static str {
    match key {
        _ if key == *HOSTNAME => "node",
        // Storage drivers repeat the zone under keys of their own.
        _ if key.ends_with("/zone") => "zone",
        _ if key == *REGION => "region",
        _ => key.as_str(),
    }
}

/// `a`, `a or b`, `a, b, c or 4 others`.
pub fn either(items: &[String]) -> String {
    const MOST: usize = 3;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] if others.len() <= MOST => format!("{} or {last}", others.join(", ")),
        _ => format!("{} or {} others", items[..MOST].join(", "), items.len() - MOST),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short_and_never_round_to_nothing() {
        let memory = |bytes| amount("memory".into(), bytes);
        assert_eq!(
            [1, MEBI + 1, 1536 * MEBI, 2048 * MEBI, 15_400 * MEBI].map(memory),
            ["1", "2Mi", "1536Mi", "2Gi", "15.1Gi"]
        );
        assert_eq!([350, 2000].map(|millis| amount(*CPU, millis)), ["350m", "2"]);
        assert_eq!(amount("nvidia.com/gpu".into(), 2), "2");
    }
}
