//! Chooses the cluster and the credentials as kubectl does.
//!
//! kube's own loader differs from kubectl in ways that matter. It refuses a whole file for an entry that is not used,
//! takes `""` for a value, and falls back to the service account when a kubeconfig is broken, which would read another
//! cluster than the one that was meant.

use std::env;
use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Context};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

use super::Error;
use crate::format;
use crate::model::Sym;

#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
    /// Whom to impersonate.
    pub user: Option<&'a str>,
    pub groups: &'a [String],
}

/// One context, resolved. No field is empty, and paths are absolute.
#[derive(Clone, Default)]
pub struct Target {
    /// The context's name.
    pub name: String,
    pub cluster: Cluster,
    pub user: AuthInfo,
    /// The one that kubectl would use without `-n`, if the context or the service account names one.
    pub namespace: Option<Sym>,
    /// The flags that make kubectl reach this cluster, whichever context is current by then.
    pub kubectl_flags: Vec<String>,
}

/// The kubeconfigs in force. Of those that say something, the first wins.
struct Files(Vec<(PathBuf, Value)>);

pub fn load(access: &Access) -> Result<Target, Error> {
    let files = Files::read(access)?;
    let mut target = match files.context(access) {
        Some(name) => of_context(&files, name)?,
        None => in_cluster(access, &files)?,
    };
    if let Some(user) = access.user {
        target.user.impersonate = Some(user.to_owned());
    }
    if !access.groups.is_empty() {
        target.user.impersonate_groups = Some(access.groups.to_vec());
    }
    Ok(target)
}

pub fn default_namespace(access: &Access) -> Option<Sym> {
    load(access).ok()?.namespace
}

/// The name of the context that would be used, unless it is this pod's service account.
pub fn current_context(access: &Access) -> Option<String> {
    Files::read(access).ok()?.context(access).map(str::to_owned)
}

fn of_context(files: &Files, name: &str) -> Result<Target, Error> {
    let Some(context) = files.entry::<Context>("context", name)? else {
        let hint = match format::closest(name, files.context_names()) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "`kubectl config get-contexts` lists them".to_owned(),
        };
        return Err(Error::Kubeconfig(format!("the kubeconfig has no context {name}; {hint}")));
    };
    let Some(cluster) = files.entry("cluster", &context.cluster)? else {
        return Err(Error::Kubeconfig(format!(
            "cannot use the context {name}: the kubeconfig has no cluster {}",
            context.cluster
        )));
    };
    // As in kubectl, a user who is not there is anonymous.
    let user = files.entry("user", context.user.as_deref().unwrap_or_default())?;
    let mut kubectl_flags = Vec::new();
    if let Some(path) = files.only_unusual_one() {
        kubectl_flags.extend(["--kubeconfig".to_owned(), path.display().to_string()]);
    }
    kubectl_flags.extend(["--context".to_owned(), name.to_owned()]);
    Ok(Target {
        name: name.to_owned(),
        cluster,
        user: user.unwrap_or_default(),
        namespace: context.namespace.as_deref().map(Sym::new),
        kubectl_flags,
    })
}

fn in_cluster(access: &Access, files: &Files) -> Result<Target, Error> {
    if files.context_names().next().is_some() {
        let message = "the kubeconfig has no current context; choose one with --context";
        return Err(Error::Kubeconfig(message.into()));
    }
    let in_a_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
    if !in_a_pod || access.kubeconfig.is_some() {
        return Err(Error::Kubeconfig(
            "there is no cluster to read: found no kubeconfig with a context; pass --kubeconfig FILE, or read files with --from".into(),
        ));
    }
    let account = kube::Config::incluster().map_err(|error| {
        Error::Kubeconfig(format!("cannot use this pod's service account: {error}"))
    })?;
    let cluster = Cluster {
        server: Some(account.cluster_url.to_string()),
        certificate_authority: account.root_cert_file.map(|path| path.display().to_string()),
        ..Cluster::default()
    };
    let namespace = Some(account.default_namespace.trim()).filter(|name| !name.is_empty());
    Ok(Target {
        name: "in-cluster".to_owned(),
        cluster,
        user: account.auth_info,
        namespace: namespace.map(Sym::new),
        kubectl_flags: Vec::new(),
    })
}

fn usual_path() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".kube/config"))
}

impl Files {
    /// `--kubeconfig` must exist. Of KUBECONFIG's list, those that exist are merged.
    fn read(access: &Access) -> Result<Self, Error> {
        let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match (access.kubeconfig, listed) {
            (Some(path), _) => vec![path.to_owned()],
            (None, Some(list)) => env::split_paths(&list).filter(|path| path.exists()).collect(),
            (None, None) => usual_path().into_iter().filter(|path| path.exists()).collect(),
        };
        let mut files = Vec::new();
        for path in paths {
            let content = parse(&path).map_err(|cause| unreadable(&path, &cause))?;
            files.push((std::path::absolute(&path).unwrap_or(path), content));
        }
        Ok(Self(files))
    }

    /// `kubectl config unset` leaves an empty one, which must not hide a later file's.
    fn context<'a>(&'a self, access: &Access<'a>) -> Option<&'a str> {
        let stated = self.0.iter().filter_map(|(_, file)| file["current-context"].as_str());
        access.context.into_iter().chain(stated).find(|name| !name.is_empty())
    }

    fn context_names(&self) -> impl Iterator<Item = &str> {
        let contexts = self.0.iter().filter_map(|(_, file)| file["contexts"].as_array());
        contexts.flatten().filter_map(|context| context["name"].as_str())
    }

    /// The one file that was read, unless kubectl finds it by itself.
    fn only_unusual_one(&self) -> Option<&Path> {
        let [(path, _)] = &self.0[..] else { return None };
        let is_found = Some(path) == usual_path().as_ref()
            && env::var_os("KUBECONFIG").is_none_or(|list| list.is_empty() || list == **path);
        (!is_found).then_some(path)
    }

    /// The `context`, `cluster` or `user` of this name. Entries that are not asked for may hold anything.
    fn entry<T: DeserializeOwned>(&self, sort: &str, name: &str) -> Result<Option<T>, Error> {
        for (path, file) in &self.0 {
            let mut entries = file[format!("{sort}s")].as_array().into_iter().flatten();
            let Some(entry) = entries.find(|entry| entry["name"] == name) else { continue };
            let mut fields = if entry[sort].is_null() { json!({}) } else { entry[sort].clone() };
            drop_unset(&mut fields);
            resolve_paths(&mut fields, path.parent().unwrap_or(path));
            // Serde's message quotes the value, which may be a key.
            return serde_path_to_error::deserialize(fields).map(Some).map_err(|error| {
                let cause = match error.path().to_string().as_str() {
                    "." if sort == "context" => format!("the context {name} names no cluster"),
                    "." => format!("the {sort} {name} is not what a kubeconfig holds"),
                    field => format!("{field} of the {sort} {name} is not what a kubeconfig holds"),
                };
                unreadable(path, &cause)
            });
        }
        Ok(None)
    }
}

fn unreadable(path: &Path, cause: &str) -> Error {
    Error::Kubeconfig(format!("cannot read the kubeconfig {}: {cause}", path.display()))
}

/// The parser's message is not passed on, since it may quote the file.
fn parse(path: &Path) -> Result<Value, String> {
    let text = format::read_text(path).map_err(|cause| cause.to_string())?;
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
            match error.location() {
                Some(place) => format!("line {} is not what a kubeconfig holds", place.line()),
                None => "it is not YAML".to_owned(),
            }
        })?;
    let file = documents.into_iter().next().unwrap_or_else(|| json!({}));
    let is_list = |key: &&str| file[key].is_null() || file[key].is_array();
    let is_config = file["kind"].as_str().is_none_or(|kind| ["", "Config"].contains(&kind));
    if !file.is_object() || !is_config || !["contexts", "clusters", "users"].iter().all(is_list) {
        return Err("it is not a kubeconfig".to_owned());
    }
    Ok(file)
}

/// Templates write `""` for what is unset, and Go cannot tell that from null or from a field left out.
fn drop_unset(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && value != "");
        fields.values_mut().for_each(drop_unset);
    }
}

/// A path is relative to the file that holds it. A command is a path only if it names a folder.
fn resolve_paths(fields: &mut Value, folder: &Path) {
    let files = ["/certificate-authority", "/client-certificate", "/client-key", "/tokenFile"];
    for pointer in files.into_iter().chain(["/exec/command"]) {
        if let Some(Value::String(path)) = fields.pointer_mut(pointer)
            && (files.contains(&pointer) || path.contains(std::path::is_separator))
        {
            *path = folder.join(&path).display().to_string();
        }
    }
}
