//! Follows a cluster for ever: lists it, watches each list, and lists again whenever that is the only way to be sure.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use ::http::StatusCode;
use futures_util::future::select_all;
use futures_util::{StreamExt, TryStreamExt};
use kube::client::Body;
use tokio::time::{Instant, sleep, sleep_until};

use super::answers::Answers;
use super::http::{Api, Failure};
use super::kubeconfig::{self, Target};
use super::parameters::{self, References};
use super::stream::{Event, Stream};
use super::{Error, LISTS_AT_ONCE, Request, list_all, plugin, survey};
use crate::collect::scheduler::{Evidence, Launch};
use crate::collect::{Collection, CustomResource};
use crate::kinds::Object;
use crate::model::NotJudged;

/// How often to ask about what cannot be watched: the version, the schedulers' configurations, kinds that are absent.
const POLL: Duration = Duration::from_secs(20);
/// A scheduler's log and /configz are dear to ask for, and change only when it restarts.
const SURVEY: Duration = Duration::from_secs(300);
/// Between two attempts to connect. It doubles while they keep failing.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A watch that keeps ending at once is opened no more often than this.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// How long a credential plugin may take: the request timeout, within these bounds. Nothing is seen meanwhile.
const SHORTEST_LOGIN: Duration = Duration::from_secs(5);
const LONGEST_LOGIN: Duration = Duration::from_secs(30);

pub enum Update {
    /// The whole cluster, which replaces all that came before.
    Listed(Box<Collection>),
    Put(Box<Object>),
    Deleted(Box<Object>),
    /// An object was stored in a form that cannot be read.
    PutOdd(Box<NotJudged>),
    DeletedOdd(Box<NotJudged>),
    PutCustom(Box<CustomResource>),
    DeletedCustom(Box<CustomResource>),
    /// What is not listed: the version and the schedulers.
    Surveyed(Box<Collection>),
    /// The server has answered, and no watch is overdue.
    Alive,
    /// The server works, but a full list is needed.
    Relisting,
    /// Nothing is known until the next `Listed`.
    Lost(Error),
}

/// Why a cluster that was listed is no longer followed.
enum Interruption {
    Outdated,
    Failed(Error),
}

/// One connection, from a full list to its interruption.
struct Follower<'a> {
    api: Api,
    request: &'a Request<'a>,
    report: &'a dyn Fn(Update),
    /// What the lists say about the schedulers, before the survey adds to it.
    evidence: RefCell<Evidence>,
    /// The admission policies and their bindings, which say what parameters to fetch.
    policies: RefCell<Vec<Object>>,
}

/// Returns only if the first attempt fails, which is more likely a mistake than an outage.
pub fn follow(request: &Request, report: &dyn Fn(Update)) -> Result<Infallible, Error> {
    let timeout = request.timeout.unwrap_or(LONGEST_LOGIN);
    plugin::limit_time(timeout.clamp(SHORTEST_LOGIN, LONGEST_LOGIN));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(reconnecting(request, report));
    runtime.shutdown_background();
    outcome
}

async fn reconnecting(request: &Request<'_>, report: &dyn Fn(Update)) -> Result<Infallible, Error> {
    let mut target = kubeconfig::load(&request.access)?;
    let (mut has_listed, mut pause) = (false, FIRST_PAUSE);
    loop {
        let start = Instant::now();
        let update = match Follower::run(target.clone(), request, report).await {
            Err(error) if !has_listed => return Err(error),
            Ok(Interruption::Outdated) => Update::Relisting,
            Ok(Interruption::Failed(error)) | Err(error) => Update::Lost(error),
        };
        has_listed = true;
        let keeps_failing = matches!(update, Update::Lost(_)) && start.elapsed() < LONGEST_PAUSE;
        pause = if keeps_failing { (pause * 2).min(LONGEST_PAUSE) } else { FIRST_PAUSE };
        report(update);
        // However soon a list is outdated, the server gets at most one a second.
        sleep_until(start + SHORTEST_WATCH).await;
        sleep(pause).await;
        // Someone may have logged in again. A kubeconfig that cannot be read just now changes nothing.
        target = kubeconfig::load(&request.access).unwrap_or(target);
    }
}

impl<'a> Follower<'a> {
    /// An error means that the cluster was not even listed.
    async fn run(
        target: Target,
        request: &'a Request<'a>,
        report: &'a dyn Fn(Update),
    ) -> Result<Interruption, Error> {
        let api = Api::new(target, request.timeout)?;
        // Asked alone, so that a dead server or a stale login fails once.
        super::version(&api).await?;
        api.answers.take();
        let (mut cluster, lists) = list_all(&api, request).await?;
        let absences = api.answers.take();
        // A server that has just started refuses everything, until it has read the roles.
        if !cluster.coverage.unreadable.is_empty()
            && absences.have_changed(&api).await.unwrap_or(false)
        {
            return Ok(Interruption::Outdated);
        }
        let evidence = RefCell::new(cluster.scheduler.clone());
        let policies = cluster.objects.iter().filter(|object| object.kind.configures_admission());
        let policies = RefCell::new(policies.cloned().collect());
        let follower = Self { api, request, report, evidence, policies };
        let streams: Vec<_> =
            lists.into_iter().map(|list| Stream::new(list, request.timeout)).collect();
        // Before anything is reported, since a role that may list and not watch would look like a quiet cluster.
        let opening = streams.iter().map(|stream| async {
            let opened = follower.api.stream(&stream.path()).await;
            opened.map_err(|failure| (failure.is_expiry(), follower.error(stream, &failure)))
        });
        let opened =
            futures_util::stream::iter(opening).buffered(LISTS_AT_ONCE).try_collect().await;
        let bodies: Vec<_> = match opened {
            Ok(bodies) => bodies,
            Err((true, _)) => return Ok(Interruption::Outdated),
            Err((false, error)) => return Err(error),
        };
        let surveyed = follower.survey(&mut cluster).await?;
        report(Update::Listed(Box::new(cluster)));

        let watches = streams
            .into_iter()
            .zip(bodies)
            .map(|(stream, body)| Box::pin(follower.watch(stream, body)));
        Ok(tokio::select! {
            (interruption, ..) = select_all(watches) => interruption,
            polled = follower.poll(absences, surveyed) => match polled {
                Ok(()) => Interruption::Outdated,
                Err(error) => Interruption::Failed(error),
            },
        })
    }

    async fn watch(&self, mut stream: Stream, mut body: Body) -> Interruption {
        let failure = loop {
            let opened = Instant::now();
            if let Err(failure) = stream.drain(body, &self.api, &|event| self.take(event)).await {
                break failure;
            }
            sleep_until(opened + SHORTEST_WATCH).await;
            body = match self.api.stream(&stream.path()).await {
                Ok(body) => body,
                Err(failure) => break failure,
            };
        };
        match failure.code() {
            // The resource version has expired, the CRD was removed, or the token was replaced.
            Some(StatusCode::GONE | StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED) => {
                Interruption::Outdated
            }
            _ => Interruption::Failed(self.error(&stream, &failure)),
        }
    }

    fn error(&self, stream: &Stream, failure: &Failure) -> Error {
        if matches!(failure, Failure::Transport { .. } | Failure::Timeout(_)) {
            return self.api.error("reach the API server", failure);
        }
        self.api.error(&format!("watch {}", stream.resource()), failure.explained("rbac --watch"))
    }

    fn take(&self, Event { is_deletion, read }: Event) {
        for item in read.odd_objects() {
            let update = if is_deletion { Update::DeletedOdd } else { Update::PutOdd };
            (self.report)(update(Box::new(item.clone())));
        }
        for resource in read.custom {
            let update = if is_deletion { Update::DeletedCustom } else { Update::PutCustom };
            (self.report)(update(Box::new(resource)));
        }
        for object in read.objects {
            let launches = &mut self.evidence.borrow_mut().launches;
            launches.retain(|launch| (launch.kind, launch.id) != (object.kind, object.id));
            if !is_deletion && !read.scheduler.launches.is_empty() {
                launches.extend(read.scheduler.launches.iter().cloned());
                // As a list has them.
                launches.sort_by_cached_key(|launch| (launch.kind, launch.id.to_string()));
            }
            if object.kind.configures_admission() {
                let mut policies = self.policies.borrow_mut();
                policies.retain(|it| (it.kind, it.id) != (object.kind, object.id));
                policies.extend((!is_deletion).then(|| object.clone()));
            }
            let object = Box::new(object);
            (self.report)(if is_deletion { Update::Deleted(object) } else { Update::Put(object) });
        }
    }

    /// Ends when a kind that was absent or forbidden no longer is, or the login has expired.
    async fn poll(&self, absences: Answers, mut surveyed: Surveyed) -> Result<(), Error> {
        let period = self.request.timeout.map_or(POLL, |limit| limit.clamp(SHORTEST_WATCH, POLL));
        let have_changed = async |answers: &Answers| match answers.have_changed(&self.api).await {
            Err(failure) if failure.code() == Some(StatusCode::UNAUTHORIZED) => Ok(true),
            other => other.map_err(|failure| self.api.error("reach the API server", failure)),
        };
        loop {
            sleep(period).await;
            if have_changed(&absences).await? {
                return Ok(());
            }
            if have_changed(&surveyed.answers).await?
                || surveyed.launches != self.evidence.borrow().launches
                || surveyed.references != self.references()
                || surveyed.at.elapsed() > SURVEY
            {
                let scheduler = self.evidence.borrow().clone();
                let mut found = Collection { scheduler, ..Collection::default() };
                surveyed = self.survey(&mut found).await?;
                (self.report)(Update::Surveyed(Box::new(found)));
            }
            (self.report)(Update::Alive);
        }
    }

    async fn survey(&self, cluster: &mut Collection) -> Result<Surveyed, Error> {
        let launches = cluster.scheduler.launches.clone();
        self.api.answers.take();
        cluster.version = super::version(&self.api).await?;
        survey(&self.api, self.request, cluster).await?;
        let references = self.references();
        cluster.parameters = parameters::fetch(&self.api, &references).await?;
        Ok(Surveyed { answers: self.api.answers.take(), launches, references, at: Instant::now() })
    }

    fn references(&self) -> References {
        parameters::references(self.policies.borrow().iter())
    }
}

/// What the last survey rested on.
struct Surveyed {
    answers: Answers,
    launches: Vec<Launch>,
    references: References,
    at: Instant,
}
