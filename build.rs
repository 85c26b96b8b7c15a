//! Turns the data in `policies/` into JSON, which the program reads at every start several times faster than YAML.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=policies");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    for entry in fs::read_dir("policies")? {
        let entry = entry?;
        let path = entry.path();
        if path.extension().is_none_or(|it| it != "yaml") {
            continue;
        }
        // Strict booleans keep `off` a word.
        let options = serde_saphyr::options! { strict_booleans: true };
        let value: serde_json::Value =
            serde_saphyr::from_str_with_options(&fs::read_to_string(&path)?, options)
                .map_err(|error| format!("{}: {error}", path.display()))?;
        fs::write(out.join(entry.file_name()).with_extension("json"), value.to_string())?;
    }
    Ok(())
}
