//! Chooses the cluster and the credentials as kubectl does.
//!
//! kube's own inference falls back to the service account when a kubeconfig is broken, and would then read another
//! cluster than the one that was meant.

use std::env;
use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Error;

#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
    /// Whom to impersonate.
    pub user: Option<&'a str>,
    pub groups: &'a [String],
}

/// The context's name, and how to reach it.
pub async fn load(access: &Access<'_>) -> Result<(String, Config), Error> {
    let kubeconfig = merged(access)?;
    let (name, mut config) = match context_name(access, &kubeconfig) {
        Some(name) => (name.clone(), of_context(kubeconfig, name).await?),
        None => ("in-cluster".to_owned(), in_cluster(access, &kubeconfig)?),
    };
    if let Some(user) = access.user {
        config.auth_info.impersonate = Some(user.to_owned());
    }
    if !access.groups.is_empty() {
        config.auth_info.impersonate_groups = Some(access.groups.to_vec());
    }
    Ok((name, config))
}

/// The namespace that kubectl would use without `-n`, if the context or the service account names one.
pub fn default_namespace(access: &Access) -> Option<String> {
    let kubeconfig = merged(access).ok()?;
    match context_name(access, &kubeconfig) {
        Some(name) => {
            kubeconfig.contexts.into_iter().find(|context| context.name == name)?.context?.namespace
        }
        None => Some(in_cluster(access, &kubeconfig).ok()?.default_namespace),
    }
}

fn context_name(access: &Access, kubeconfig: &Kubeconfig) -> Option<String> {
    access
        .context
        .map(str::to_owned)
        .or_else(|| kubeconfig.current_context.clone())
        .filter(|name| !name.is_empty())
}

/// `--kubeconfig` must exist. Of KUBECONFIG's list, those that exist are merged, and the first to say something wins.
fn merged(access: &Access) -> Result<Kubeconfig, Error> {
    let paths: Vec<PathBuf> =
        match (access.kubeconfig, env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
            (Some(path), _) => vec![path.to_owned()],
            (None, Some(list)) => env::split_paths(&list).filter(|path| path.exists()).collect(),
            (None, None) => env::home_dir()
                .map(|home| home.join(".kube/config"))
                .filter(|path| path.exists())
                .into_iter()
                .collect(),
        };
    paths.iter().try_fold(Kubeconfig::default(), |earlier, path| {
        let read = Kubeconfig::read_from(path).and_then(|mut next| {
            // `kubectl config unset` leaves an empty one, which must not hide a later file's.
            next.current_context.take_if(|name| name.is_empty());
            earlier.merge(next)
        });
        read.map_err(|error| {
            Error::Kubeconfig(format!(
                "cannot read the kubeconfig {}: {}",
                path.display(),
                cause(&error)
            ))
        })
    })
}

/// A parser's message may quote the file, which holds keys.
fn cause(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!("line {} is not what a kubeconfig holds", place.line()),
            None => "it is not a kubeconfig".to_owned(),
        },
        other => other.to_string(),
    }
}

async fn of_context(kubeconfig: Kubeconfig, name: String) -> Result<Config, Error> {
    if !kubeconfig.contexts.iter().any(|context| context.name == name) {
        let names = kubeconfig.contexts.iter().map(|context| context.name.as_str());
        let hint = match crate::format::closest(&name, names) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "`kubectl config get-contexts` lists them".to_owned(),
        };
        return Err(Error::Kubeconfig(format!("the kubeconfig has no context {name}; {hint}")));
    }
    let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    config.map_err(|error| {
        Error::Kubeconfig(format!("cannot use the context {name}: {}", cause(&error)))
    })
}

fn in_cluster(access: &Access, kubeconfig: &Kubeconfig) -> Result<Config, Error> {
    let in_a_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
    if !kubeconfig.contexts.is_empty() {
        Err(Error::Kubeconfig(
            "the kubeconfig has no current context; choose one with --context".into(),
        ))
    } else if in_a_pod && access.kubeconfig.is_none() {
        Config::incluster().map_err(|error| {
            Error::Kubeconfig(format!("cannot use this pod's service account: {error}"))
        })
    } else {
        Err(Error::Kubeconfig(
            "there is no cluster to read: found no kubeconfig with a context; pass --kubeconfig FILE, or read files with --from".into(),
        ))
    }
}
