//! The files in `policies/` that ship with the program. `build.rs` has turned them into JSON.

/// Reads `policies/NAME.yaml`, without the checks that a user's policy gets.
macro_rules! built_in {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name, ".json")))
            .expect("a test reads the built-in files")
    };
}
pub(crate) use built_in;
