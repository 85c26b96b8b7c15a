//! The RuntimeClass admission plugin.

use super::{Refusal, Request, Stage};
use crate::model::Kind;

pub(super) fn apply(request: &mut Request) -> Result<(), Refusal> {
    let refuse =
        |cause: String, remedy: String| Err(Refusal::new(Stage::RuntimeClass, cause, remedy));
    let cluster = request.cluster;
    let Some(name) = request.pod.spec.runtime_class_name else { return Ok(()) };
    let Some(class) = cluster.runtime_classes.get(&name) else {
        if !cluster.coverage.holds_all(Kind::RuntimeClass) {
            return Ok(());
        }
        return refuse(
            format!("RuntimeClass \"{name}\" not found"),
            format!("create RuntimeClass {name}, or name one that exists"),
        );
    };
    let spec = request.spec_mut();
    if !spec.overhead.is_empty() && spec.overhead != class.overhead {
        return refuse(
            format!("the pod's overhead differs from that of RuntimeClass {name}"),
            "leave overhead out of the template".to_owned(),
        );
    }
    for (key, value) in class.node_selector.iter() {
        if let Some(own) = spec.node_selector.get(key).filter(|own| *own != value) {
            return refuse(
                format!(
                    "the pod selects {key}={own}, but RuntimeClass {name} selects {key}={value}"
                ),
                format!("take {key} out of the pod's nodeSelector"),
            );
        }
    }
    spec.overhead = class.overhead.clone();
    spec.node_selector = spec.node_selector.or(&class.node_selector);
    for toleration in &class.tolerations {
        if !spec.tolerations.contains(toleration) {
            spec.tolerations.push(toleration.clone());
        }
    }
    Ok(())
}
