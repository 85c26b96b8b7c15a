use serde_json::Value;

use super::to_json;
use crate::format::yaml::load;

/// Each form that kubectl and snapshots use.
const TIDY: &str = r#"apiVersion: v1
# A comment
metadata:
  annotations:
    applied: |
      {"a": "b\c"}

        indented
    script: |-
      # no comment
    folded: a long line that
      goes on
    single: 'it''s: long,
      too'
    double: "a\n\"b\" \
      \ c
      d"
  "quoted": ""
  f:spec:
    .: {}
    k:{"name":"web"}: []
spec:
- a: 1
  b:
  - - -5
    - 100m
  c:
-   ip: 10.0.0.1
    flags:
      - --port=80
      - "0755"
- [n1, "8e1", 17, null, repo/app:1]
- naïve
ready: true
"#;

/// Panics unless the shortcut gives up or agrees with the library. Says whether it accepted.
fn agrees(yaml: &str) -> bool {
    let Some(json) = to_json(yaml) else { return false };
    let ours: Value = serde_json::from_str(&json).unwrap_or_else(|error| panic!("{error}: {json}"));
    let tree =
        load(yaml, &|line| line, false).unwrap_or_else(|broken| panic!("{broken:?}\n{yaml}"));
    assert_eq!(ours, serde_json::from_str::<Value>(&tree.to_json()).unwrap(), "\n{yaml}");
    true
}

#[test]
fn what_programs_write_takes_the_shortcut() {
    assert!(agrees(TIDY));
    assert!(agrees(&TIDY.replace('\n', "\r\n")));
}

#[test]
fn what_is_unusual_is_left_to_the_library() {
    let unusual = [
        "a: &x 1",
        "<<: {}",
        "a: !!str 1",
        "a: yes",
        "a: 010",
        "a: 1e3",
        "a: >\n  b",
        "a: 1\na: 2",
        "a:\n\t- b",
    ];
    for yaml in unusual {
        assert_eq!(to_json(yaml), None, "{yaml}");
    }
}

#[test]
fn damaged_text_never_reads_differently() {
    let mut random = fastrand::Rng::with_seed(1);
    let accepted = (0..crate::testing::rounds(1500))
        .filter(|_| agrees(&crate::testing::damage(TIDY, &mut random)));
    assert!(accepted.count() > 200);
}
