//! What the name of a machine type says of its room: `m6i.2xlarge`, `e2-standard-8` or `Standard_D8ds_v5`.

use itertools::Itertools;

/// Google's series whose `standard` and `highmem` shapes have 4 and 8 GB for each core.
const ALIKE_ON_GOOGLE: [&str; 7] = ["e2", "n2", "n2d", "n4", "t2d", "c3", "c3d"];

/// Whether `new` has at least the cores and the memory of `old`.
pub fn is_no_smaller(new: &str, old: &str) -> bool {
    let shapes = shape(new).zip(shape(old));
    shapes.is_some_and(|(new, old)| new.0 == old.0 && new.1 >= old.1)
}

/// A word that types share if they have the same memory for each core, and a number that grows with the cores.
fn shape(name: &str) -> Option<(String, u32)> {
    if let Some((family, size)) = name.split_once('.') {
        on_aws(family, size)
    } else if let Some(size) = name.strip_prefix("Standard_") {
        on_azure(size)
    } else {
        let (series, shape, cores) = name.split('-').collect_tuple()?;
        let is_alike = ALIKE_ON_GOOGLE.contains(&series) && matches!(shape, "standard" | "highmem");
        Some((
            if is_alike { shape.to_owned() } else { format!("{series}-{shape}") },
            cores.parse().ok()?,
        ))
    }
}

/// From their fifth generation on, the classes c, m and r have 2, 4 and 8 GiB for each core. c5n has more.
fn on_aws(family: &str, size: &str) -> Option<(String, u32)> {
    let larges = match size {
        "large" => 1,
        "xlarge" => 2,
        _ => 2 * u32::from(size.strip_suffix("xlarge")?.parse::<u16>().ok()?),
    };
    let is_regular =
        matches!(family.as_bytes(), [b'c' | b'm' | b'r', b'5'..=b'9', ..]) && family != "c5n";
    Some((if is_regular { &family[..1] } else { family }.to_owned(), larges))
}

/// From version 3 on, the series D has 4 GiB for each core, or half of that with an `l` among its features.
fn on_azure(size: &str) -> Option<(String, u32)> {
    let (series, rest) = size.split_at(size.find(|it: char| it.is_ascii_digit())?);
    let (cores, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
    let word = match rest.split_once("_v") {
        Some((features, version)) if series == "D" && version >= "3" => {
            if features.contains('l') { "Dl" } else { "D" }.to_owned()
        }
        _ => format!("{series}{rest}"),
    };
    Some((word, cores.parse().ok()?))
}
