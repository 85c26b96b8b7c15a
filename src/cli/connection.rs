//! kubectl's flags for reaching a cluster.

use std::cell::Cell;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use crate::collect::Collection;
use crate::collect::live::{self, Access, Configz, Progress, Update};
use crate::model::{Caveat, Kind, Sym};
use crate::policy::{CustomKind, Policy};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Live cluster")]
pub struct Connection {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod's service account]
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context that `live` means [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Read the cluster as this user or service account
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// Read the cluster as a member of this group; repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
    /// How long one request may take, such as 10s or 2m; 0 waits without end
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = timeout)]
    request_timeout: Duration,
    /// Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to
    /// pod/NAME in kube-system or pod/NAMESPACE/NAME
    #[arg(long, value_name = "URL|POD")]
    configz: Option<Configz>,
    /// Accept any certificate at the --configz URL; a scheduler's is self-signed by default
    #[arg(long, requires = "configz")]
    configz_insecure: bool,
    /// Set by a command that wants nothing else of the cluster.
    #[arg(skip)]
    pub schedulers_only: bool,
    /// The policy's, to list as well.
    #[arg(skip)]
    custom_kinds: Vec<CustomKind>,
    /// It draws no progress bar.
    #[arg(skip)]
    is_quiet: bool,
}

impl Connection {
    /// Reads `live`, or `live:CONTEXT`. `namespace` is that of `-n`.
    pub fn read(
        &self,
        context: Option<&str>,
        namespace: Option<Sym>,
    ) -> Result<Collection, live::Error> {
        let bar = if self.is_quiet { ProgressBar::hidden() } else { progress_bar() };
        let bytes = Cell::new(0);
        let progress = |step| match step {
            Progress::Listed(kinds) => {
                bar.set_length(kinds as u64);
                bar.inc(1);
            }
            Progress::Page(resource, size) => {
                bytes.set(bytes.get() + size as u64);
                bar.set_message(format!("{}, {resource}", HumanBytes(bytes.get())));
            }
        };
        let request = self.request(context, namespace, &progress);
        let mut collection = live::read(&request)?;
        if request.configz.is_none() && self.configz.is_some() {
            let message = format!(
                "--configz was not asked about {}, since it goes with `live` and --context",
                collection.name
            );
            collection.caveats.push(Caveat::new("configz-not-asked", message));
        }
        Ok(collection)
    }

    pub fn read_syncers(
        &self,
        context: Option<&str>,
    ) -> Result<Vec<serde_json::Value>, live::Error> {
        live::read_syncers(&self.request(context, None, &|_| ()))
    }

    /// The namespace that kubectl would use without `-n`, if the context names one.
    pub fn default_namespace(&self, context: Option<&str>) -> Option<Sym> {
        live::default_namespace(&self.access(context))
    }

    /// As `read`, and then each change for ever.
    pub fn follow(
        &self,
        context: Option<&str>,
        namespace: Option<Sym>,
        report: &dyn Fn(Update),
    ) -> Result<Infallible, live::Error> {
        live::follow(&self.request(context, namespace, &|_| ()), report)
    }

    /// The context that `live` means now.
    pub fn current_context(&self) -> Option<String> {
        live::current_context(&self.access(None))
    }

    /// The same, which also lists the custom resources that the policy knows.
    pub fn for_policy(&self, policy: &Policy) -> Self {
        Self { custom_kinds: policy.custom_kinds().into_iter().cloned().collect(), ..self.clone() }
    }

    /// The same, for one of several clusters that are read at once.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    /// As if `--context` had named this one, if there is one.
    pub fn in_context(self, context: Option<String>) -> Self {
        Self { context: context.or(self.context), ..self }
    }

    fn request<'a>(
        &'a self,
        context: Option<&'a str>,
        namespace: Option<Sym>,
        progress: &'a dyn Fn(Progress),
    ) -> live::Request<'a> {
        // One cluster's credentials are not for another's scheduler.
        let is_other = context.is_some() && context != self.context.as_deref();
        let configz = self.configz.clone().filter(|_| !is_other).map(|configz| match configz {
            Configz::Url { url, .. } => Configz::Url { url, insecure: self.configz_insecure },
            pod => pod,
        });
        live::Request {
            access: self.access(context),
            timeout: Some(self.request_timeout).filter(|timeout| !timeout.is_zero()),
            configz,
            namespace,
            schedulers_only: self.schedulers_only,
            custom_kinds: &self.custom_kinds,
            progress,
        }
    }

    fn access<'a>(&'a self, context: Option<&'a str>) -> Access<'a> {
        Access {
            kubeconfig: self.kubeconfig.as_deref(),
            context: context.or(self.context.as_deref()),
            user: self.user.as_deref(),
            groups: &self.groups,
        }
    }
}

/// Drawn only on a terminal, and not before the first page, so that a credential plugin can prompt.
fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("Reading the cluster {bar:24} {pos}/{len} kinds, {wide_msg}");
    ProgressBar::new(Kind::listed().count() as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

/// As kubectl takes it: a duration, or a number of seconds.
pub fn timeout(text: &str) -> Result<Duration, String> {
    let duration = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    text.parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(duration)
        .ok_or_else(|| "write a duration such as 10s or 2m".to_owned())
}
