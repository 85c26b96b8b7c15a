//! `audit --fleet`: its flags, and what it says on stderr while the clusters are read.

use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::connection::{Connection, timeout};
use super::{Context, Error, sources};
use crate::collect::Collection;
use crate::model::Sym;
use crate::policy::{Glob, Policy};
use crate::report::audit::{ClusterAudit, FleetDocument};
use crate::run::audit;
use crate::run::fleet::{self, AuditOne, Limits, Member};
use crate::run::sources::{Host, Request, load};

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct Fleet {
    /// Audit each of the policy's clusters, or those whose names match, such as 'prod-*'
    #[arg(long, value_name = "GLOB", num_args = 0..=1, default_missing_value = "*")]
    #[arg(conflicts_with_all = ["from", "baseline", "context", "configz", "scheduler_config"])]
    fleet: Option<Glob>,
    /// How many clusters are read and audited at once
    #[arg(long, value_name = "N", default_value = "4", requires = "fleet")]
    fleet_jobs: NonZeroUsize,
    /// How long one cluster may take before it counts as unreadable; 0 waits without end
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = timeout, requires = "fleet")]
    fleet_timeout: Duration,
}

/// Reads one cluster of several, so it draws no bar, and its warnings say whose they are.
struct Quiet<'a> {
    cluster: &'a str,
    connection: &'a Connection,
    warnings: &'a mpsc::Sender<String>,
}

impl Fleet {
    /// None without `--fleet`. `shared` holds what the flags say for every cluster.
    pub fn audit(
        &self,
        shared: &Request,
        request: &audit::Request,
        connection: &Connection,
        policy: &Policy,
        context: &Context,
    ) -> Result<Option<FleetDocument>, Error> {
        let Some(names) = &self.fleet else { return Ok(None) };
        let members = fleet::members(policy, names, shared)?;
        context.files.require_apart_from("the policy's clusters", fleet::files(policy))?;
        let limits = Limits {
            at_once: self.fleet_jobs.get(),
            each: Some(self.fleet_timeout).filter(|limit| !limit.is_zero()),
        };
        let (sender, warnings) = mpsc::channel();
        let audit = audit_one(
            request.clone(),
            connection.for_policy(policy).quiet(),
            policy.clone(),
            sender,
        );
        // A log shows each result at once, even if the run is cut short.
        let done = |cluster: &ClusterAudit| {
            sources::warn(&warnings.try_iter().collect::<Vec<_>>(), context);
            let (verdict, headline) = cluster.verdict();
            let why = cluster.error.as_ref().unwrap_or(&headline);
            context.inform(&format!("{}: {verdict}, {why}", cluster.name));
        };
        fleet::run(members, limits, policy, &audit, &done).map(Some)
    }
}

fn audit_one(
    request: audit::Request,
    connection: Connection,
    policy: Policy,
    warnings: mpsc::Sender<String>,
) -> AuditOne {
    Arc::new(move |member: &Member| {
        let host = Quiet { cluster: &member.name, connection: &connection, warnings: &warnings };
        let loaded = load(&member.request, &policy, &host)?;
        audit::run(&request, &loaded, &policy, &|_| ())
    })
}

impl Host for Quiet<'_> {
    fn read_live(
        &self,
        context: Option<&str>,
        namespace: Option<Sym>,
    ) -> Result<Collection, Error> {
        Ok(self.connection.read(context, namespace)?)
    }

    fn read_syncers(&self, context: Option<&str>) -> Result<Vec<serde_json::Value>, Error> {
        Ok(self.connection.read_syncers(context)?)
    }

    fn context_namespace(&self, context: Option<&str>) -> Option<Sym> {
        self.connection.default_namespace(context)
    }

    fn warn(&self, warnings: &[String]) {
        for warning in warnings {
            // It fails only for a cluster that was given up.
            let _ = self.warnings.send(format!("{}: {warning}", self.cluster));
        }
    }
}
