//! Reading, from bytes to objects. tests/cli/files.rs has the cases that need a file system.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Collection, read_bytes};
use crate::format::{self, snapshot::Snapshot};
use crate::model::{Kind, Quantity, Selector};
use crate::normalize::{self, Side};
use crate::policy::Policy;
use crate::testing::{self, EVERYTHING};

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: web}]\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Collection, String> {
    super::start_workers();
    read_bytes("in.yaml", bytes.as_ref(), "default".into()).map_err(|error| error.to_string())
}

/// All that was understood, as a snapshot.
fn meaning(bytes: impl AsRef<[u8]>) -> Result<String, String> {
    let cluster = normalize::alone(Side::new([read(bytes)?]), &Policy::default());
    let cluster = cluster.map_err(|error| error.to_string())?;
    Ok(format::to_yaml(&Snapshot::of(&cluster, Vec::new())).unwrap())
}

fn objects() -> Vec<Value> {
    EVERYTHING.split("---\n").map(|document| format::value(document).unwrap()).collect()
}

fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List"})
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// As the API server and `kubectl cluster-info dump` write them: items without kinds.
fn typed_lists() -> Vec<String> {
    let typed = |mut object: Value| {
        let Some(kind) = Kind::named(object["kind"].as_str().unwrap()) else { return object };
        let fields = object.as_object_mut().unwrap();
        let (version, _) = (fields.remove("apiVersion"), fields.remove("kind"));
        json!({"items": [object], "apiVersion": version, "kind": format!("{kind}List")})
    };
    objects().into_iter().map(|object| typed(object).to_string()).collect()
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let json = format::to_json(&list(&objects())).unwrap();
    let yaml = format::to_yaml(&list(&objects())).unwrap();
    let utf16 =
        |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect_vec();
    let logs = "\n==== START logs for container a of pod b/c ====\n{oops: [\n==== END logs for container a of pod b/c ====\n";
    let merged = EVERYTHING.replace("        storage: nvme\n", "        <<: {storage: nvme}\n");
    let forms: [(&str, Vec<u8>); 18] = [
        ("JSON list", json.clone().into()),
        ("YAML list", yaml.clone().into()),
        ("nested lists", list(&[list(&objects())]).to_string().into()),
        ("bare JSON array", json!(objects()).to_string().into()),
        ("bare YAML list", format::to_yaml(&objects()).unwrap().into()),
        ("JSON lines", objects().iter().join("\n").into()),
        ("reversed", objects().iter().rev().join("\n---\n").into()),
        ("typed lists", typed_lists().join("").into()),
        ("cluster-info dump", typed_lists().join(logs).into()),
        ("CRLF", yaml.replace('\n', "\r\n").into()),
        (
            "byte-order marks",
            format!("\u{feff}{}", EVERYTHING.replace("---", "\u{feff}---")).into(),
        ),
        ("UTF-16LE", utf16(&format!("\u{feff}{yaml}"), u16::to_le_bytes)),
        ("UTF-16BE without a mark", utf16(&json, u16::to_be_bytes)),
        ("gzip", gzip(json.as_bytes())),
        ("empty documents", EVERYTHING.replace("---\n", "...\n--- # a\n\n---\nnull\n---\n").into()),
        ("merge keys", merged.into()),
        (
            "bare numbers",
            EVERYTHING.replace("cpu: 500m", "cpu: 0.5").replace("\"58\"", "58").into(),
        ),
        (
            "nulls",
            EVERYTHING
                .replace("  nodeName:", "  tolerations:\n  hostNetwork: null\n  nodeName:")
                .into(),
        ),
    ];
    let expected = meaning(EVERYTHING).unwrap();
    for (name, bytes) in forms {
        assert_eq!(meaning(bytes).as_ref(), Ok(&expected), "{name}");
    }
}

#[test]
fn aliases_work_within_and_between_the_items_of_a_list() {
    let node =
        |name, status| format!("- kind: Node\n  metadata: {{name: {name}}}\n  status: {status}\n");
    let nodes = |a, b| meaning(format!("kind: List\nitems:\n{}{}", node("a", a), node("b", b)));
    let plain = "{allocatable: {cpu: 2}}";
    let local = "{capacity: &room {cpu: 2}, allocatable: *room}";
    assert_eq!(nodes(local, local).unwrap(), nodes(plain, plain).unwrap());
    assert_eq!(nodes(local, "{allocatable: *room}").unwrap(), nodes(plain, plain).unwrap());
    assert!(nodes(local, "{allocatable: {cpu: lots}}").unwrap_err().starts_with("in.yaml:8:"));
}

#[test]
fn broken_input_is_refused_with_its_place_and_cause() {
    let yaml_list = format::to_yaml(&list(&objects()[..2])).unwrap();
    let bomb =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(",")));
    let cases = [
        (String::new(), "in.yaml: it holds no Kubernetes objects"),
        (
            "{\"kind\": \"List\",\n\"items\": [{\"kind\":".into(),
            "in.yaml:2: the text ends in the middle",
        ),
        (yaml_list.replace("kind: List\n", ""), "ends without its `kind`; was it cut short?"),
        ("NAME   STATUS\nn1     Ready\n".into(), "in.yaml:1: this is kubectl's table"),
        (
            POD.replace("{name: web}\n", "\n  name: {{ .Values.name }}\n"),
            "in.yaml:4: Pod: metadata.name: this is an unrendered",
        ),
        (format!("{{{{- if .Values.on }}}}\n{POD}{{{{- end }}}}\n"), "unrendered template"),
        (POD.replace("{name: web}\n", "{name: '{{ name }}'}\n"), "unrendered template"),
        (
            format!("{POD}  overhead: {{cpu: 8 cores}}"),
            "in.yaml:6: Pod web: spec.overhead.cpu: expected a quantity",
        ),
        (
            format!("{POD}  tolerations:\n  - effect: NoShedule"),
            "in.yaml:7: Pod web: spec.tolerations[0].effect: \"NoShedule\" is not valid here; did you mean NoSchedule?",
        ),
        (format!("{POD}  tolerations: [{{operator: exists}}]"), "did you mean Exists?"),
        (format!("{POD}  affinity:\n  - nodeAffinity: {{}}\n"), "spec.affinity: expected a map"),
        (format!("{POD}\tnodeName: a"), "in.yaml:6: Pod: spec: a tab indents this line"),
        (r#"{"kind": "Pod", "spec": {"affinity": [{}]}}"#.into(), "spec.affinity: expected a map"),
        ("kind: Node\nmetadata:\n- n1\n".into(), "in.yaml:3: Node: metadata: expected a map"),
        (format!("# Source: web\n{POD}").replace('\n', "\r"), "its lines end in CR alone"),
        (format!("```yaml\n{POD}```"), "a Markdown fence"),
        (POD.replace("apiVersion: ", "apiVersion:\u{a0}"), "a no-break space"),
        (format!("{POD}<<<<<<< HEAD\n  nodeName: a\n=======\n"), "merge conflict"),
        ("PK\x03\x04\0\0".into(), "it is a zip archive"),
        ("ustar\0\0".into(), "unpack it first"),
        ("// a note\n{\n  \"kind\": \"Pod\"\n}".into(), "JSON has no comments"),
        ("Error from server (Forbidden): nodes is forbidden: no".into(), "an error message"),
        ("apiVersion: schedrift/v1\nkind: Audit".into(), "comes from `schedrift snapshot`"),
        ("apiVersion: v1\nkind: Status\ncode: 403".into(), "an API server's error"),
        (format!("{POD}{POD}"), "is a `---` missing"),
        ("kind: List\nItems: [{kind: Pod}]".into(), "holds its objects under `items`"),
        (format!("{POD}Error from server: timeout"), "in.yaml:6: this is an error message"),
        (POD.replace("kind: Pod\n", ""), "this object has no `kind`"),
        (POD.replace("containers", "volumes"), "it has no containers"),
        (
            "{\"kind\": \"PodList\", \"metadata\": {\"continue\": \"x\"}, \"items\": []}".into(),
            "one page of a longer list",
        ),
        ("apiVersion: schedrift/v2\nkind: Snapshot\n".into(), "from a newer schedrift"),
        (format!("a0: &a0 [x]\n{}", bomb.format("")), "its aliases expand"),
        (format!("{{\"items\": {}", "[".repeat(1000)), "nested more than 128 deep"),
        (format!("{POD}  x: {}{}", "[".repeat(200), "]".repeat(200)), "nested more than 128 deep"),
    ];
    let wrong = cases.iter().map(|(text, expected)| (read(text).err(), expected));
    let wrong = wrong
        .filter(|(said, expected)| !said.as_ref().is_some_and(|said| said.contains(*expected)));
    assert_eq!(wrong.collect_vec(), []);
}

#[test]
fn a_list_or_snapshot_that_is_cut_never_passes_for_a_smaller_cluster() {
    let items = list(&objects()[1..4]);
    let yaml = format::to_yaml(&items).unwrap();
    for text in [items.to_string(), meaning(&yaml).unwrap(), yaml] {
        let whole = meaning(&text);
        for cut in (0..text.len()).map(|end| &text[..end]) {
            let read = meaning(cut);
            assert!(read.is_err() || read == whole, "\n{cut}");
        }
    }
}

#[test]
fn damaged_or_outsized_gzip_is_refused() {
    let packed = gzip(EVERYTHING.as_bytes());
    assert!(read(&packed[..packed.len() - 4]).err().unwrap().contains("cut short"));
    let bomb = gzip(&vec![b'a'; 1 << 20]).repeat(200);
    assert!(read(bomb).err().unwrap().contains("more than 500 times its size"));
}

#[test]
fn an_error_never_quotes_a_neighbouring_value() {
    for text in [
        "kind: Secret\nstringData: {password: canary-secret, oops",
        "kind: Pod\nspec: {containers: canary-secret}",
        "{\"kind\": \"Pod\", \"spec\": {\"priority\": \"canary-secret\"}}",
        "password=canary-secret",
    ] {
        assert!(!read(text).err().unwrap().contains("canary"), "{text}");
    }
}

#[test]
fn slips_in_a_manifest_are_warned_of() {
    let cases = [
        (
            "  toleration: []",
            "in.yaml:6: Pod web: the field `toleration` is ignored; did you mean `tolerations`?",
        ),
        ("  nodeSelecter: {a: b}", "did you mean `nodeSelector`?"),
        ("  tolerations: [{key: a, efect: NoSchedule}]", "did you mean `effect`?"),
        ("  nodeSelector:\n  disk: ssd\n  dnsPolicy: Default", "indent it under `nodeSelector`"),
        ("  nodeSelector:\n\u{a0}\u{a0}\u{a0}disk: ssd", "no-break spaces"),
        ("---\nkind: Namespace\nmetadata: {name: Shop}", "\"Shop\" may hold only a-z"),
        ("  podAntiAffinity: {}", "it belongs under affinity"),
        ("nodeSelector: {a: b}", "it belongs in the pod's spec"),
        ("  tolerations: [{effect: NoSchedule}]", "would refuse this: a toleration without a key"),
        (
            &format!("---\n{POD}  priority: 1"),
            "in.yaml:7: Pod web: it replaces a different one at in.yaml:1",
        ),
    ];
    for (more, expected) in cases {
        let warnings = read(format!("{POD}{more}")).unwrap().warnings;
        assert!(matches!(&warnings[..], [only] if only.contains(expected)), "{more}: {warnings:?}");
    }
    assert_eq!(read(EVERYTHING).unwrap().warnings, [""; 0]);
}

#[test]
fn damaged_documents_are_refused_or_read_into_something_that_can_be_stored() {
    let mut random = fastrand::Rng::with_seed(2);
    let objects = objects();
    let snapshot = meaning(EVERYTHING).unwrap();
    for round in 0..testing::rounds(300) {
        let some = random.choose_multiple(objects.iter().cloned(), 2);
        let text = match round % 10 {
            0 => snapshot.clone(),
            1..4 => list(&some).to_string(),
            4..7 => format::to_yaml(&list(&some)).unwrap(),
            _ => {
                EVERYTHING.split("---\n").skip(random.usize(..objects.len())).take(2).join("---\n")
            }
        };
        let text = testing::damage(&text, &mut random);
        if let Ok(stored) = meaning(&text) {
            assert_eq!(meaning(&stored).as_ref(), Ok(&stored), "\n{text}");
        }
    }
}

#[test]
fn damaged_quantities_and_selectors_are_refused_or_read_back_as_printed() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..testing::rounds(3000) {
        let text =
            testing::damage(["1.5Gi", "250m", "12e-3", "7E"][random.usize(..4)], &mut random);
        if let Ok(quantity) = text.parse::<Quantity>() {
            assert_eq!(quantity.to_string().parse().ok(), Some(quantity), "{text}");
        }
        let text = testing::damage("a/b=c,zone in (x,y),!spot,cores>4,t!=u", &mut random);
        if let Ok(selector) = text.parse::<Selector>() {
            assert_eq!(selector.to_string().parse(), Ok(selector), "{text}");
        }
    }
}
