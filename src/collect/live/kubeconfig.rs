//! Chooses the cluster and the credentials as kubectl does.
//!
//! kube's own inference falls back to the service account when a kubeconfig is broken, and would then read another
//! cluster than the one that was meant.

use std::env;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ::http::Uri;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Error;
use crate::model::Sym;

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
pub fn default_namespace(access: &Access) -> Option<Sym> {
    let kubeconfig = merged(access).ok()?;
    let namespace = match context_name(access, &kubeconfig) {
        Some(name) => {
            kubeconfig.contexts.into_iter().find(|it| it.name == name)?.context?.namespace?
        }
        None => in_cluster(access, &kubeconfig).ok()?.default_namespace,
    };
    (!namespace.is_empty()).then(|| namespace.as_str().into())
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
    let stated_proxy = stated_proxy(&kubeconfig, &name);
    let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| {
            Error::Kubeconfig(format!("cannot use the context {name}: {}", cause(&error)))
        })?;
    config.proxy_url = proxy(stated_proxy, config.proxy_url, &config.cluster_url);
    Ok(config)
}

fn stated_proxy(kubeconfig: &Kubeconfig, context: &str) -> Option<Uri> {
    let context = kubeconfig.contexts.iter().find(|it| it.name == context)?.context.as_ref()?;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == context.cluster)?;
    cluster.cluster.as_ref()?.proxy_url.as_ref()?.parse().ok()
}

/// Go's rules, where kube's differ: the kubeconfig's proxy always holds, and HTTPS_PROXY, which may lack its scheme,
/// never does for plain HTTP or for this machine.
pub fn proxy(stated: Option<Uri>, inherited: Option<Uri>, server: &Uri) -> Option<Uri> {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let chosen =
        stated.or(inherited.filter(|_| !is_local && server.scheme_str() == Some("https")))?;
    if chosen.scheme().is_some() { Some(chosen) } else { format!("http://{chosen}").parse().ok() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxies_are_chosen_as_kubectl_chooses_them() {
        let chosen = |stated: Option<&str>, server: &str| {
            let (stated, inherited) =
                (stated.map(|it| it.parse().unwrap()), "env.invalid:3128".parse().ok());
            proxy(stated, inherited, &server.parse().unwrap()).map(|url| url.to_string())
        };
        assert_eq!(chosen(None, "https://cluster.invalid").unwrap(), "http://env.invalid:3128/");
        assert_eq!(
            chosen(Some("socks5://own.invalid"), "https://127.0.0.1").unwrap(),
            "socks5://own.invalid/"
        );
        for direct in [
            "https://localhost:6443",
            "https://127.0.0.2",
            "https://[::1]:1",
            "http://cluster.invalid",
        ] {
            assert_eq!(chosen(None, direct), None, "{direct}");
        }
    }
}
