//! What Spark requests for a driver or an executor. A field of the resource wins over its twin in `sparkConf`.

use serde_json::{Value, json};

use super::places::text_of;

const DEFAULT_MEMORY_MIB: u64 = 1024;
const LEAST_OVERHEAD_MIB: u64 = 384;

/// A driver's or an executor's settings.
struct Role<'a> {
    /// `driver` or `executor`.
    name: &'a str,
    fields: &'a Value,
    application: &'a Value,
}

/// The requests and limits of the role at this place, such as `/spec/driver`.
pub fn resources(place: &str, resource: &Value) -> Result<Value, String> {
    let role = Role {
        name: place.rsplit('/').next().unwrap_or_default(),
        fields: resource.pointer(place).unwrap_or(&Value::Null),
        application: &resource["spec"],
    };
    let memory = role.memory()?;
    let memory_limit = mebibytes(role.field("memoryLimit"))?.unwrap_or(memory);
    let cpu = (role.setting("coreRequest", "kubernetes.ROLE.request.cores"))
        .or_else(|| role.setting("cores", "ROLE.cores"));
    let mut resources = json!({
        "requests": {"cpu": cpu.as_deref().unwrap_or("1"), "memory": format!("{memory}Mi")},
        "limits": {"memory": format!("{memory_limit}Mi")},
    });
    if let Some(limit) = role.setting("coreLimit", "kubernetes.ROLE.limit.cores") {
        resources["limits"]["cpu"] = limit.into();
    }
    let gpus = role.conf("ROLE.resource.gpu.vendor").zip(role.conf("ROLE.resource.gpu.amount"));
    if let Some((vendor, amount)) = gpus {
        resources["limits"][format!("{vendor}/gpu")] = amount.into();
    }
    let gpu = &role.fields["gpu"];
    if let (Some(name), Some(amount @ 1..)) = (gpu["name"].as_str(), gpu["quantity"].as_u64()) {
        resources["limits"][name] = amount.into();
    }
    Ok(resources)
}

impl Role<'_> {
    /// The heap, the overhead on it, and what an executor keeps outside the heap or for Python.
    fn memory(&self) -> Result<u64, String> {
        let heap = mebibytes(self.setting("memory", "ROLE.memory"))?.unwrap_or(DEFAULT_MEMORY_MIB);
        let least = mebibytes(self.conf("ROLE.minMemoryOverhead"))?.unwrap_or(LEAST_OVERHEAD_MIB);
        let usual = ((heap as f64 * self.overhead_factor()) as u64).max(least);
        let overhead = mebibytes(self.setting("memoryOverhead", "ROLE.memoryOverhead"))?;
        let mut parts = vec![heap, overhead.unwrap_or(usual)];
        if self.name == "executor" && self.application["type"] == "Python" {
            parts.extend(mebibytes(self.conf("executor.pyspark.memory"))?);
        }
        if self.name == "executor" && self.conf("memory.offHeap.enabled").as_deref() == Some("true")
        {
            // Unlike the others, this size is in bytes unless it has a unit.
            let size = self.conf("memory.offHeap.size");
            let with_unit = size.map(|it| if it.parse::<u64>().is_ok() { it + "b" } else { it });
            parts.extend(mebibytes(with_unit)?);
        }
        Ok(parts.into_iter().fold(0, u64::saturating_add))
    }

    fn overhead_factor(&self) -> f64 {
        let stated = (self.conf("ROLE.memoryOverheadFactor"))
            .or_else(|| self.conf("kubernetes.memoryOverheadFactor"))
            .or_else(|| text(&self.application["memoryOverheadFactor"]));
        let is_jvm = self.application["type"] != "Python" && self.application["type"] != "R";
        stated.and_then(|it| it.parse().ok()).unwrap_or(if is_jvm { 0.1 } else { 0.4 })
    }

    fn setting(&self, field: &str, property: &str) -> Option<String> {
        self.field(field).or_else(|| self.conf(property))
    }

    fn field(&self, name: &str) -> Option<String> {
        text(&self.fields[name])
    }

    /// A property of `sparkConf`, named without `spark.` and with ROLE for the role.
    fn conf(&self, property: &str) -> Option<String> {
        text(
            &self.application["sparkConf"]
                [format!("spark.{}", property.replace("ROLE", self.name))],
        )
    }
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| text_of(value))
}

/// A size as the JVM writes it: `512m` and a bare `512` are both mebibytes.
fn mebibytes(written: Option<String>) -> Result<Option<u64>, String> {
    let Some(text) = written.map(|it| it.to_lowercase()) else { return Ok(None) };
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let bytes: Option<u64> = match unit {
        "b" => Some(1),
        "k" | "kb" | "ki" => Some(1 << 10),
        "" | "m" | "mb" | "mi" => Some(1 << 20),
        "g" | "gb" | "gi" => Some(1 << 30),
        "t" | "tb" | "ti" => Some(1 << 40),
        _ => None,
    };
    let number = text[..text.len() - unit.len()].parse::<u64>().ok();
    let size = number.zip(bytes).map(|(number, unit)| number.saturating_mul(unit) >> 20);
    size.map(Some).ok_or_else(|| "memory: expected a size such as 512m or 4g".to_owned())
}
