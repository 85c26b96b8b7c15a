//! What Spark requests for a driver or an executor.

use serde_json::{Value, json};

use super::render::text_of;

const LEAST_OVERHEAD_MIB: u64 = 384;

pub fn resources(role: &Value, application: &Value) -> Result<Value, String> {
    let spec = &application["spec"];
    let memory = mebibytes(&role["memory"])?.unwrap_or(1024);
    let usual_factor = if spec["type"] == "Python" || spec["type"] == "R" { 0.4 } else { 0.1 };
    let factor = text_of(&spec["memoryOverheadFactor"]).parse().unwrap_or(usual_factor);
    let usual_overhead = ((memory as f64 * factor) as u64).max(LEAST_OVERHEAD_MIB);
    let overhead = mebibytes(&role["memoryOverhead"])?.unwrap_or(usual_overhead);
    let cores = [&role["coreRequest"], &role["cores"]].into_iter().find(|it| !it.is_null());
    let mut resources = json!({"requests": {
        "cpu": cores.map_or("1".to_owned(), text_of),
        "memory": format!("{}Mi", memory.saturating_add(overhead)),
    }});
    if let Some(name) = role["gpu"]["name"].as_str() {
        resources["limits"] = json!({name: text_of(&role["gpu"]["quantity"])});
    }
    Ok(resources)
}

/// A size as the JVM writes it: `512m` and a bare `512` are both mebibytes.
fn mebibytes(written: &Value) -> Result<Option<u64>, String> {
    if written.is_null() {
        return Ok(None);
    }
    let text = text_of(written).to_lowercase();
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let kibibytes: Option<u64> = match unit {
        "k" | "kb" => Some(1),
        "" | "m" | "mb" => Some(1 << 10),
        "g" | "gb" => Some(1 << 20),
        "t" | "tb" => Some(1 << 30),
        _ => None,
    };
    let number = text[..text.len() - unit.len()].parse::<u64>().ok();
    let size = number.zip(kibibytes).map(|(number, unit)| number.saturating_mul(unit) >> 10);
    size.map(Some).ok_or_else(|| "memory: expected a size such as 512m or 4g".to_owned())
}
